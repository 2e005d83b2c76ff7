package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Brokers from 4.0 on offer version 5 of EndTxn, but take it only once the cluster's transaction.version is 2,
// which an upgrade does not see to. franz-go allows for that in its own transactions, but not in a bare request.
const lastClassicEndTxn = 4

// classicVersions returns a client's versions of requests, but with an EndTxn that every cluster takes.
func classicVersions(of *kgo.Client) kgo.Opt {
	versions := kversion.Tip()
	if own, _ := of.OptValue(kgo.MaxVersions).(*kversion.Versions); own != nil {
		versions = new(kversion.Versions)
		own.EachMaxKeyVersion(versions.SetMaxKeyVersion)
	}
	version, _ := versions.LookupMaxKeyVersion(int16(kmsg.EndTxn))
	versions.SetMaxKeyVersion(int16(kmsg.EndTxn), min(version, lastClassicEndTxn))
	return kgo.MaxVersions(versions)
}

// ender returns the client with which to end a transaction. It asks every time, as the feature may be raised while a job runs.
func (c *cluster) ender(ctx context.Context) (*kgo.Client, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "ramjet", "1"
	response, err := request.RequestWith(ctx, c.client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("asking for the cluster's transaction.version: %w", err)
	}
	if slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	}) {
		return c.client, nil
	}
	return c.classic, nil
}
