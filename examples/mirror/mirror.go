package main

import (
	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// Customer is a value of the remote map. Its fields there may be spelled in another case.
type Customer struct{ Name, Tier, Country string }

// Slim is what the mirror keeps of one.
type Slim struct{ Name, Tier string }

// Mirror keeps the map "german" equal to the German customers of the cluster "crm".
// A customer who is deleted there, or moves abroad, is deleted here.
var Mirror = ramjet.Define("mirror", func(p *ramjet.Pipeline, _ struct{}) error {
	p.ReadFrom(source.RemoteMapJournalEvents[int64, Customer]("customers", source.FromContents).
		DataConnection("crm").
		Where(query.Equal("Country", "DE")).
		Project(query.Attributes[Slim]("Name", "Tier"))).
		WriteTo(sink.MapEvents[int64, Slim]("german"))
	return nil
})
