package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/jetstream"
)

// storeOf keeps what the program's own store says, where that is of the kind that is asked for.
func storeOf(own ramjet.Config, flags memberFlags, f file) (store.Opener, error) {
	t := f.Cluster
	if len(flags.Peers) > 0 {
		t.Peers = flags.Peers
	}
	dir, listen := cmp.Or(flags.DataDir, string(f.DataDir)), cmp.Or(flags.PeerListen, t.PeerListen)
	secret, secretErr := cmp.Or(fromEnvironment("RAMJET_CLUSTER_SECRET"), t.Secret).Read()
	mutual, tlsErr := t.TLS.Load()
	if err := errors.Join(secretErr, tlsErr); err != nil {
		return nil, err
	}
	embedded, isEmbedded := own.Store.(jetstream.Embedded)
	external, isExternal := own.Store.(jetstream.External)
	switch wantsEmbedded := dir != "" || listen != "" || len(t.Peers) > 0; {
	case wantsEmbedded && t.NATS != nil:
		return nil, errors.New("[cluster.nats] keeps the data, so there can be no data-dir, peers or peer-listen")
	case t.NATS != nil || isExternal && !wantsEmbedded:
		external.Secret, external.TLS, external.Logger = cmp.Or(secret, external.Secret), cmp.Or(mutual, external.TLS), cmp.Or(external.Logger, own.Logger)
		return t.withServers(external)
	case !wantsEmbedded && !isEmbedded:
		return own.Store, nil
	}
	if len(t.Peers) > 0 {
		embedded.Peers = t.Peers
	}
	embedded.Dir, embedded.Listen = cmp.Or(dir, embedded.Dir), cmp.Or(listen, embedded.Listen)
	embedded.Advertise, embedded.Name = cmp.Or(t.PeerAdvertise, embedded.Advertise), cmp.Or(t.PeerName, embedded.Name)
	if len(embedded.Peers) > 0 {
		embedded.Secret, embedded.TLS = cmp.Or(secret, embedded.Secret), cmp.Or(mutual, embedded.TLS)
	}
	embedded.Logger = cmp.Or(embedded.Logger, own.Logger)
	if peer := embedded.Listen != ""; peer && len(embedded.Peers) == 0 || len(embedded.Peers) > 0 && peer != (embedded.Dir != "") {
		return nil, errors.New("a storage peer needs data-dir, peer-listen and peers, and a further member only peers")
	}
	return embedded, nil
}

func (t clusterTable) withServers(e jetstream.External) (store.Opener, error) {
	if t.NATS == nil {
		return e, nil
	}
	url, urlErr := t.NATS.URL.Read()
	secured, tlsErr := t.NATS.TLS.Load()
	e.URL, e.Prefix, e.Replicas = cmp.Or(url, e.URL), cmp.Or(t.NATS.Prefix, e.Prefix), cmp.Or(t.NATS.Replicas, e.Replicas)
	if secured != nil {
		e.Options = append(slices.Clip(e.Options), nats.Secure(secured))
	}
	if t.NATS.Credentials != "" {
		e.Options = append(slices.Clip(e.Options), nats.UserCredentials(string(t.NATS.Credentials)))
	}
	return e, errors.Join(urlErr, tlsErr)
}
