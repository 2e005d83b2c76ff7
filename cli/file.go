package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A file is what the configuration file says.
type file struct {
	tables
	connections declared
}

type tables struct {
	MemberName   string `toml:"member-name"`
	DataDir      Path   `toml:"data-dir"`
	LogLevel     string `toml:"log-level"`
	MemoryBudget int32  `toml:"memory-budget-mib"`

	Console struct {
		Listen string `toml:"listen"`
		TLS    *TLS   `toml:"tls"`
	} `toml:"console"`
	Hazelcast struct {
		Listen      string `toml:"listen"`
		Advertise   string `toml:"advertise"`
		ClusterName string `toml:"cluster-name"`
		TLS         *TLS   `toml:"tls"`
	} `toml:"hazelcast"`
	Cluster    clusterTable              `toml:"cluster"`
	Maps       map[string]mapTable       `toml:"maps"`
	Caches     map[string]mapTable       `toml:"caches"`
	Principals map[string]principalTable `toml:"principals"`
	Client     struct {
		Server   string `toml:"server"`
		Token    Secret `toml:"token"`
		User     string `toml:"user"`
		Password Secret `toml:"password"`
		TLS      *TLS   `toml:"tls"`
	} `toml:"client"`
}

type clusterTable struct {
	Peers         []string `toml:"peers"`
	PeerListen    string   `toml:"peer-listen"`
	PeerAdvertise string   `toml:"peer-advertise"`
	PeerName      string   `toml:"peer-name"`
	Listen        string   `toml:"listen"`
	Advertise     string   `toml:"advertise"`
	Secret        Secret   `toml:"secret"`
	TLS           *TLS     `toml:"tls"`
	NATS          *struct {
		URL         Secret `toml:"url"`
		Credentials Path   `toml:"credentials"`
		Prefix      string `toml:"prefix"`
		Replicas    int    `toml:"replicas"`
		TLS         *TLS   `toml:"tls"`
	} `toml:"nats"`
}

type mapTable struct {
	JournalCapacity int      `toml:"journal-capacity"`
	JournalMemory   int      `toml:"journal-memory"`
	TTL             Duration `toml:"ttl"`
	MaxEntries      int      `toml:"max-entries"`
}

type principalTable struct {
	Token       Secret   `toml:"token"`
	Password    Secret   `toml:"password"`
	Permissions []string `toml:"permissions"`
}

// readFile returns an empty file if none is named. It reads no secret, as a subcommand needs only some.
func (s *session) readFile() (f file, _ error) {
	if s.configFile == "" {
		return f, nil
	}
	text, err := readText(Path(s.configFile))
	if err != nil {
		return f, misuse("the configuration file: %v", err)
	}
	// The document has the tables' fields, and one more whose type depends on the program's kinds of connection.
	f.connections.kinds = append([]ConnectionKind{hazelcastKind}, s.Connections...)
	fields := slices.Collect(reflect.TypeFor[tables]().Fields())
	document := reflect.New(reflect.StructOf(append(fields,
		reflect.StructField{Name: "Connections", Type: tablesFor(f.connections.kinds), Tag: `toml:"connections"`}))).Elem()
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(document.Addr().Interface()); err != nil {
		return f, misuse("%s", f.describe(err, s.configFile, text))
	}
	anchorPaths(document, filepath.Dir(s.configFile))
	for i := range fields {
		reflect.ValueOf(&f.tables).Elem().Field(i).Set(document.Field(i))
	}
	f.connections.tables = document.Field(len(fields))
	return f, nil
}

var (
	mayHoldSecret = regexp.MustCompile(`(?i)token|password|secret|url|dsn`)
	goField       = regexp.MustCompile(`struct field \S+ of type `)
)

// describe says where a mistake is. It quotes nothing from a line that may hold a secret.
func (f file) describe(err error, path, text string) string {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var lines []string
		for _, e := range unknown.Errors {
			row, _ := e.Position()
			line := fmt.Sprintf("%s:%d: unknown key %q", path, row, strings.Join(e.Key(), "."))
			if key, kinds := e.Key(), f.connections.kindNames(); len(key) > 1 && key[0] == "connections" && !slices.Contains(kinds, key[1]) {
				line += fmt.Sprintf("; a data connection is [connections.KIND.NAME], and this program has the kinds %q", kinds)
			}
			lines = append(lines, line)
		}
		return strings.Join(lines, "\n")
	}
	mistake, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Sprintf("%s: %v", path, err)
	}
	row, column := mistake.Position()
	message := goField.ReplaceAllString(strings.TrimPrefix(mistake.Error(), "toml: "), "")
	if strings.Contains(message, "escape") {
		message += "; put a path with backslashes in single quotes"
	}
	if lines := strings.Split(text, "\n"); mayHoldSecret.MatchString(lines[min(row, len(lines))-1]) {
		message = `the line is not valid, or repeats a key; a secret is a quoted string, { env = "NAME" } or { file = "path" }`
	}
	return fmt.Sprintf("%s:%d:%d: %s", path, row, column, message)
}

// anchorPaths puts dir before each relative Path within v.
func anchorPaths(v reflect.Value, dir string) {
	switch v.Kind() {
	case reflect.String:
		if path := v.String(); v.Type() == reflect.TypeFor[Path]() && path != "" && !filepath.IsAbs(path) {
			v.SetString(filepath.Join(dir, path))
		}
	case reflect.Pointer:
		anchorPaths(v.Elem(), dir)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				anchorPaths(value, dir)
			}
		}
	case reflect.Slice:
		for _, item := range v.Seq2() {
			anchorPaths(item, dir)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			settable := reflect.New(value.Type()).Elem()
			settable.Set(value)
			anchorPaths(settable, dir)
			v.SetMapIndex(key, settable)
		}
	}
}
