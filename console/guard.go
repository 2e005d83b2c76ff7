package console

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/internal/trust"
)

// guarded is the one way to a route's function.
func (h *Handler) guarded(to route) http.Handler {
	seats := make(chan struct{}, to.atOnce)
	serve := func(c *call) error {
		if err := c.admit(); err != nil {
			return err
		}
		if h.life.Err() != nil {
			return errClosed
		}
		if to.atOnce > 0 {
			select {
			case seats <- struct{}{}:
				defer func() { <-seats }()
			default:
				return api.Unavailable.Errorf("the console is already serving %d such requests, which is its limit", to.atOnce)
			}
		}
		defer c.begin()()
		return to.serve(c)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{Handler: h, route: to, w: w, r: r}
		c.finish(serve(c))
	})
}

// admit finds the caller, and checks that it may make the request.
func (c *call) admit() (err error) {
	guard, local := c.member.Guard(), isLocal(c.r)
	switch host := (&url.URL{Host: c.r.Host}).Hostname(); {
	case guard.Open() && !local:
		return api.Denied.Errorf("the member has no principals, so its console serves only loopback")
	case guard.Open() && !trust.IsLoopback(host): // another site's name, which has been made to resolve to this machine
		return api.Denied.Errorf("the member has no principals, so its console must be called localhost or by a loopback address, and not %.100q", host)
	case guard.Open() && isForwarded(c.r):
		return api.Denied.Errorf("the member has no principals, so its console does not serve requests that a proxy has passed on")
	case c.route.public:
		return nil
	case isCrossOrigin(c.r):
		return api.Denied.Errorf("the console does not serve requests from other web pages")
	case !local && c.r.TLS == nil:
		return api.Denied.Errorf("beyond loopback, the console accepts credentials only over TLS")
	}
	if c.caller, err = guard.Authenticate(credentials(c.r)); err != nil {
		return err
	}
	for _, n := range c.route.needs {
		if err := c.caller.Check(n.of(c.r.PathValue(n.wildcard))); err != nil {
			return err
		}
	}
	return nil
}

// check returns an error unless the caller has the route's permission for a thing that the path does not name.
func (c *call) check(name string) error { return c.caller.Check(c.route.each.of(name)) }

func (c *call) may(name string) bool { return c.caller.Has(c.route.each.of(name)) }

// begin sets the call's context, which has the caller, and returns what ends it.
func (c *call) begin() (end func()) {
	ctx, life := c.r.Context(), c.life
	if c.route.detached {
		ctx, life = context.WithoutCancel(ctx), context.Background()
	}
	ctx, cancel := context.WithCancel(access.WithCaller(ctx, c.caller))
	unlink, stopTimer := context.AfterFunc(life, cancel), func() {}
	if c.route.timeout != unlimited {
		ctx, stopTimer = context.WithTimeout(ctx, c.route.timeLimit())
	}
	c.ctx = ctx
	return func() {
		stopTimer()
		unlink()
		cancel()
	}
}

// isLocal reports whether both ends of a request's connection are on loopback, or it has come by a Unix socket.
func isLocal(r *http.Request) bool {
	onLoopback := func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return trust.IsLoopback(host)
	}
	switch ours := r.Context().Value(http.LocalAddrContextKey).(type) {
	case *net.UnixAddr:
		return true
	case net.Addr:
		return onLoopback(ours.String()) && onLoopback(r.RemoteAddr)
	}
	return onLoopback(r.RemoteAddr)
}

// isForwarded reports whether a proxy says that it has passed a request on. One on this machine makes any caller look local.
func isForwarded(r *http.Request) bool {
	return slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, func(name string) bool { return r.Header.Get(name) != "" })
}

var sameOrigin http.CrossOriginProtection

// isCrossOrigin is as strict for a GET as for a POST. Another page could not read the answer, but a backup is costly even so.
func isCrossOrigin(r *http.Request) bool {
	asPost := *r
	asPost.Method = http.MethodPost
	return sameOrigin.Check(&asPost) != nil
}

func credentials(r *http.Request) access.Credentials {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return access.Credentials{Token: access.Secret(strings.TrimSpace(token))}
	}
	name, password, _ := r.BasicAuth()
	return access.Credentials{Name: name, Password: access.Secret(password)}
}
