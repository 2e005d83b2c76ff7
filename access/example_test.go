package access_test

import (
	"fmt"
	"log"

	"github.com/ramjet/ramjet/access"
)

func ExampleGuard() {
	guard, err := access.NewGuard([]access.Principal{
		{Name: "shop", Token: "a long and random token", Permissions: []string{"map:orders-*:*", "job:*:read"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	caller, err := guard.Authenticate(access.Credentials{Token: "a long and random token"})
	if err != nil {
		log.Fatal(err)
	}
	for _, needed := range []access.Permission{access.Map("orders-eu", access.Write), access.Job("totals", access.Manage)} {
		fmt.Println(caller.Name(), needed, caller.Has(needed))
	}
	// Output:
	// shop map:orders-eu:write true
	// shop job:totals:manage false
}
