package access_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/access"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func callerWith(grants ...string) *access.Caller {
	guard := ok(access.NewGuard([]access.Principal{{Name: "ann", Token: "t", Permissions: grants}}))
	return ok(guard.Authenticate(access.Credentials{Token: "t"}))
}

func TestWhatGrantsGive(t *testing.T) {
	type permissions = []access.Permission
	read := func(name string) access.Permission { return access.Map(name, access.Read) }
	for grant, want := range map[string]struct{ gives, withholds permissions }{
		"*": {permissions{read("a:b"), access.Cluster(access.Manage), "own", ""}, nil},
		"map:orders:read": {permissions{read("orders"), "map:orders:read"}, permissions{
			access.Map("orders", access.Write), access.Cache("orders", access.Read), read("Orders"), read("orders2"),
			read("*"), read("order*"), read("orders:read"), access.Map("orders:read", ""), "map:*:read", "map:orders", "*",
		}},
		"map:orders:*":         {permissions{read("orders"), access.Map("orders", access.Write)}, permissions{read("orders:x"), "map:orders:x:read"}},
		"map:eu-*-v*:read":     {permissions{read("eu--v"), read("eu-a:b-v2")}, permissions{read("eu-v"), read("xeu-a-v")}},
		"map:ab*ba:read":       {permissions{read("abba")}, permissions{read("aba")}},
		"map:*A:read":          {permissions{read("A")}, permissions{read("*"), read(":")}},
		"map:a%3Ab%2A%25:read": {permissions{read("a:b*%")}, permissions{read("a:bc%"), read("a%3Ab%2A%25")}},
		"job:*:manage":         {permissions{access.Job("j", access.Manage)}, permissions{access.Job("j", access.Read), access.Cluster(access.Manage)}},
		"connection:shop":      {permissions{access.Connection("shop")}, permissions{access.Connection("shop:eu")}},
		"snapshot:v*:write":    {permissions{access.Snapshot("v1", access.Write)}, permissions{access.Snapshot("v1", access.Read)}},
		"cluster:*":            {permissions{access.Cluster(access.Read)}, permissions{access.List("l", access.Read)}},
		"billing:*":            {permissions{"billing:read"}, permissions{"billing", "billing:eu:read"}},
		"m*":                   {permissions{"mail"}, permissions{read("m")}},
	} {
		c := callerWith(grant)
		for _, p := range want.gives {
			if err := c.Check(p); err != nil {
				t.Errorf("with %q: %v", grant, err)
			}
		}
		for _, p := range want.withholds {
			if err := c.Check(p); !errors.Is(err, access.ErrDenied) || !strings.Contains(err.Error(), `"ann" lacks "`+string(p)) {
				t.Errorf("%q for %q gives %v", grant, p, err)
			}
		}
	}
}

func TestAPermissionAsAGrantGivesOnlyItself(t *testing.T) {
	names := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", ":", "*", "%", "3A", "2A", "25", "read"}), 1, 3).Draw(t, "pieces"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		granted := names.Draw(t, "granted")
		c := callerWith(string(access.Map(granted, access.Read)))
		for _, asked := range append(rapid.SliceOfN(names, 50, 50).Draw(t, "asked"), granted) {
			if c.Has(access.Map(asked, access.Read)) != (asked == granted) {
				t.Fatalf("the grant for %q is wrong about %q", granted, asked)
			}
		}
	})
}

func TestMistakesInPrincipalsAreRefused(t *testing.T) {
	wantRefused := func(want string, principals ...access.Principal) {
		t.Helper()
		if _, err := access.NewGuard(principals); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), canary) {
			t.Errorf("%v gives %v, want %q", principals, err, want)
		}
	}
	for grant, want := range map[string]string{
		"": "empty", "map::read": "empty", " map:a:read": "space", "map:a:read ": "space",
		"map": "map:NAME:ACTION", "map:*": "map:NAME:ACTION", "map:a:b:read": "%3A", "connection:a:read": "connection:NAME", "cluster:a:read": "cluster:ACTION",
		"map:a:raed": `["read" "write"]`, "map:a:submit": "submit", "job:a:r*": "r*", "cluster:write": "manage",
		"maps:a:read": `"map"`, "Map:a:read": `"map"`, "mpa:a:read": `"map"`, "connectin:a": `"connection"`,
		"replicatedMap:a:read": `"replicated-map"`, "snapshoz:a:read": `"snapshot"`, "*:*:read": "wildcard for its kind",
	} {
		wantRefused(want, access.Principal{Name: "ann", Token: canary, Permissions: []string{"*", grant}})
	}
	ann := access.Principal{Name: "ann", Token: canary}
	wantRefused("number 2 has no name", ann, access.Principal{Token: "t"})
	wantRefused("colon", access.Principal{Name: "bob:" + canary})
	wantRefused(`"bob": it has neither`, access.Principal{Name: "bob"})
	wantRefused("blank", access.Principal{Name: "bob", Password: " "})
	wantRefused("line break", access.Principal{Name: "bob", Token: canary + "\n"})
	wantRefused("two of that name", ann, access.Principal{Name: "ann", Token: "t"})
	wantRefused(`same token as "ann"`, ann, access.Principal{Name: "bob", Token: canary})
}

func TestAuthenticate(t *testing.T) {
	guard := ok(access.NewGuard([]access.Principal{
		{Name: "ann", Password: "a"}, {Name: "bot", Token: "b"}, {Name: "cy", Password: "a", Token: "c"},
	}))
	for given, want := range map[access.Credentials]string{
		{Name: "ann", Password: "a"}: "ann", {Name: "cy", Password: "a"}: "cy", {Token: "b"}: "bot", {Name: "ann", Token: "c"}: "cy",
		{}: "", {Name: "ann"}: "", {Name: "bot"}: "", {Password: "a"}: "", {Token: "a"}: "", {Name: "bot", Password: "b"}: "",
		{Name: "ann", Password: "aa"}: "", {Name: "Ann", Password: "a"}: "", {Name: "ann", Password: "a", Token: "x"}: "",
	} {
		c, err := guard.Authenticate(given)
		if c.Name() != want || errors.Is(err, access.ErrUnauthenticated) != (want == "") || c.Has("any") {
			t.Errorf("%q, %q, %q gives %q, %v", given.Name, string(given.Password), string(given.Token), c.Name(), err)
		}
	}
	open := ok(access.NewGuard(nil))
	if c := ok(open.Authenticate(access.Credentials{})); guard.Open() || !open.Open() || !c.Has(access.Cluster(access.Manage)) {
		t.Error("only a guard with no principals is open")
	}
}

func TestShortSecretsCannotBeGuessedFast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		short, long := access.Credentials{Name: "ann", Password: "fifteen letters"}, access.Credentials{Token: "sixteen letters!"}
		guard := ok(access.NewGuard([]access.Principal{{Name: "ann", Password: short.Password, Token: long.Token}}))
		try := func(times int, c access.Credentials, want bool) {
			t.Helper()
			for range times {
				if _, err := guard.Authenticate(c); (err == nil) != want || errors.Is(err, access.ErrUnauthenticated) == want {
					t.Fatalf("%q, %q gives %v", string(c.Password), string(c.Token), err)
				}
			}
		}
		try(100, access.Credentials{}, false)
		try(100, access.Credentials{Token: "wrong, but not short"}, false)
		try(19, access.Credentials{Token: "wrong"}, false)
		try(100, short, true)
		for range 2 {
			try(100, access.Credentials{Name: "bob", Password: "wrong"}, false)
			try(1, short, false)
			try(1, long, true)
			time.Sleep(11 * time.Second)
			try(1, short, true)
		}
	})
}

func TestOnlyAContextWithNoCallerIsTheProgram(t *testing.T) {
	if err := access.Check(t.Context(), "any"); err != nil {
		t.Error(err)
	}
	for _, c := range []*access.Caller{nil, {}, callerWith("some")} {
		if err := access.Check(access.WithCaller(t.Context(), c), "some", "other"); !errors.Is(err, access.ErrDenied) || c.CheckGrid() == nil {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}

// CheckListen opens no port, so none of these addresses is bound.
func TestListeningBeyondLoopbackNeedsPrincipalsAndTLS(t *testing.T) {
	open, guarded := ok(access.NewGuard(nil)), ok(access.NewGuard([]access.Principal{{Name: "ann", Token: "t"}}))
	for address, exposed := range map[string]bool{
		"127.0.0.1:0": false, "[::1]:80": false, "localhost:80": false,
		":80": true, "0.0.0.0:80": true, "[::]:80": true, "192.0.2.1:80": true, "localhost.invalid:80": true,
	} {
		for _, err := range []error{open.CheckListen(address, false), open.CheckListen(address, true), guarded.CheckListen(address, false)} {
			if (err != nil) != exposed || errors.Is(err, access.ErrExposed) != exposed {
				t.Errorf("%s gives %v", address, err)
			}
		}
		if err := guarded.CheckListen(address, true); err != nil {
			t.Error(err)
		}
	}
	if guarded.CheckListen("localhost", true) == nil {
		t.Error("an address needs no port")
	}
}

func TestASecretIsReadButNotReadBack(t *testing.T) {
	var p access.Principal
	if err := json.Unmarshal([]byte(`{"Token": "t"}`), &p); err != nil || p.Token != "t" {
		t.Errorf("got %q, %v", string(p.Token), err)
	}
	if err := json.Unmarshal(ok(json.Marshal(p)), &p); err == nil {
		t.Errorf("the token has become %q", string(p.Token))
	}
}
