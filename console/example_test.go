package console_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/console"
)

func ExampleNew() {
	member, err := ramjet.Start(context.Background(), ramjet.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = member.Close() }()
	handler := console.New(member, console.Options{})
	defer handler.Close()

	server := httptest.NewServer(http.StripPrefix("/ramjet", handler))
	defer server.Close()
	for _, path := range []string{"/ramjet/", "/ramjet/api/v1/jobs", "/ramjet/api/v1/jobs/absent", "/ramjet/healthz"} {
		answer, err := server.Client().Get(server.URL + path)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(path, answer.Status)
		_ = answer.Body.Close()
	}
	// Output:
	// /ramjet/ 200 OK
	// /ramjet/api/v1/jobs 200 OK
	// /ramjet/api/v1/jobs/absent 404 Not Found
	// /ramjet/healthz 200 OK
}
