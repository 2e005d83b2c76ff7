package cli

import (
	"context"
	"fmt"

	"github.com/ramjet/ramjet/internal/api"
)

type mapCommand struct {
	List   mapListCommand   `cmd:"" help:"List the maps that have entries."`
	Get    mapGetCommand    `cmd:"" help:"Print a key's value, as JSON."`
	Set    mapSetCommand    `cmd:"" help:"Give a key a value."`
	Delete mapDeleteCommand `cmd:"" help:"Remove a key's entry."`
	Query  mapQueryCommand  `cmd:"" help:"Print the entries that satisfy a condition."`
	Tail   mapTailCommand   `cmd:"" help:"Print the map's changes until interrupted."`
}

type mapListCommand struct{ clientFlags }

func (c *mapListCommand) run(ctx context.Context, s *session) error {
	return c.list(ctx, s, (*api.Client).Maps, "NAME\tENTRIES", func(m api.Map) []string { return []string{m.Name, count(int64(m.Entries))} })
}

type mapArgument struct {
	Map string `arg:"" help:"The map's name."`
	clientFlags
}

type keyArguments struct {
	mapArgument
	Key     string `arg:"" help:"JSON, or else a string."`
	KeyType string `placeholder:"TYPE" help:"Such as string, int32 or int64. The default is that of the map's keys."`
}

func (a keyArguments) key() api.Key { return api.Key{JSON: api.Literal(a.Key), Type: a.KeyType} }

type mapGetCommand struct{ keyArguments }

func (c *mapGetCommand) run(ctx context.Context, s *session) error {
	return c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Entry, error) {
		return client.Get(ctx, c.Map, c.key())
	},
		func(e api.Entry) string { return string(e.Value) })
}

type mapSetCommand struct {
	keyArguments
	Value     string `arg:"" help:"JSON, or else a string."`
	ValueType string `placeholder:"TYPE" help:"As --key-type."`
}

func (c *mapSetCommand) run(ctx context.Context, s *session) error {
	return c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Entry, error) {
		return client.Set(ctx, c.Map, api.Entry{Key: api.Literal(c.Key), KeyType: c.KeyType, Value: api.Literal(c.Value), ValueType: c.ValueType})
	}, func(e api.Entry) string {
		return fmt.Sprintf("Set %s (%s) to %s (%s).", e.Key, e.KeyType, e.Value, e.ValueType)
	})
}

type mapDeleteCommand struct{ keyArguments }

func (c *mapDeleteCommand) run(ctx context.Context, s *session) error {
	return c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Key, error) {
		return c.key(), client.Delete(ctx, c.Map, c.key())
	}, func(key api.Key) string { return fmt.Sprintf("Deleted %s.", key.JSON) })
}

type mapQueryCommand struct {
	mapArgument
	Where string `arg:"" optional:"" help:"A condition, such as \"age >= 18 AND name LIKE 'A%'\"."`
	Limit int    `default:"100" help:"The most entries to print, up to 10,000."`
}

func (c *mapQueryCommand) run(ctx context.Context, s *session) error {
	var more bool
	err := c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Entries, error) {
		return client.Query(ctx, c.Map, api.Query{Where: c.Where, Limit: c.Limit})
	}, func(found api.Entries) string {
		more = found.More
		return table("KEY\tVALUE", found.Entries, func(e api.Entry) []string { return []string{string(e.Key), string(e.Value)} })
	})
	if more {
		s.note("More entries match; see --limit.")
	}
	return err
}

type mapTailCommand struct {
	mapArgument
	Contents bool `help:"Begin with the entries that are there."`
}

func (c *mapTailCommand) run(ctx context.Context, s *session) error {
	return c.use(s, func(client *api.Client) error {
		for e, err := range client.Tail(ctx, c.Map, c.Contents) {
			if err == nil {
				err = s.print(e, describeEvent(e))
			}
			if err != nil && ctx.Err() == nil {
				return err
			}
		}
		return nil
	})
}

func describeEvent(e api.Event) string {
	if e.Kind == "added" || e.Kind == "updated" {
		return fmt.Sprintf("%s %s %s", e.Kind, e.Key, e.New)
	}
	return fmt.Sprintf("%s %s", e.Kind, e.Key)
}
