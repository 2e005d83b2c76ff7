package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ramjet/ramjet"
)

type grammar struct {
	Config  string      `env:"RAMJET_CONFIG" placeholder:"FILE" help:"Configuration file, in TOML."`
	JSON    bool        `help:"Print results, logs and errors as JSON."`
	Version versionFlag `help:"Print the version."`

	Run     runCommand     `cmd:"" group:"here" help:"Run a job until it ends or is interrupted."`
	Explain explainCommand `cmd:"" group:"here" help:"Show how a job would run."`
	Member  memberCommand  `cmd:"" group:"here" help:"Be a member, with a console, until interrupted."`

	Submit   submitCommand   `cmd:"" group:"remote" help:"Start a job."`
	Jobs     jobsCommand     `cmd:"" group:"remote" help:"List the jobs."`
	Status   statusCommand   `cmd:"" group:"remote" help:"Show a job's stages, and what it is waiting for."`
	Cancel   actionCommand   `cmd:"" group:"remote" help:"End a job, and delete its snapshot."`
	Suspend  actionCommand   `cmd:"" group:"remote" help:"Stop a job, with a snapshot, until it is resumed."`
	Resume   actionCommand   `cmd:"" group:"remote" help:"Have a suspended job go on."`
	Restart  actionCommand   `cmd:"" group:"remote" help:"Stop a job, with a snapshot, and have it go on."`
	Snapshot snapshotCommand `cmd:"" group:"remote" help:"Export, list and delete snapshots."`
	Members  membersCommand  `cmd:"" group:"remote" help:"List the members."`
	Map      mapCommand      `cmd:"" group:"remote" help:"Read and write the grid's maps."`
	Backup   backupCommand   `cmd:"" group:"remote" help:"Write the jobs, snapshots and grid to a file."`
	Restore  restoreCommand  `cmd:"" group:"remote" help:"Fill an empty cluster from a backup."`
}

// A chosenJob is a definition with the arguments that the command line gives it.
type chosenJob struct {
	name string
	// Invocation is nil for a definition that only the cluster has, whose arguments are in foreign.
	ramjet.Invocation
	foreign struct {
		Args string `placeholder:"JSON" help:"The job's arguments. This program lacks the definition, and so has no flags for them."`
	}
}

// target returns the variable that takes the arguments.
func (j *chosenJob) target() reflect.Value {
	if j.Invocation == nil {
		return reflect.ValueOf(&j.foreign).Elem()
	}
	return reflect.ValueOf(j.Args()).Elem()
}

func (j *chosenJob) argsJSON() (json.RawMessage, error) {
	if j.Invocation == nil {
		return json.RawMessage(j.foreign.Args), nil
	}
	return json.Marshal(j.Args())
}

// parse reads the arguments twice: first for the job's name, and then with that job's flags.
// So arguments that cannot be flags spoil only their own job.
func (s *session) parse(args []string) (command, error) {
	s.json = slices.Contains(args, "--json") // for errors in the other arguments
	if len(args) == 0 || args[0] == "help" {
		args = append(slices.Clone(args[min(len(args), 1):]), "--help")
	}
	jobs, err := s.jobNames(args)
	if err != nil {
		return nil, err
	}
	parser, _, err := s.parser(jobs)
	if err != nil {
		return nil, err
	}
	if first, err := kong.Trace(parser, args); err == nil {
		s.choose(first.Selected(), jobs)
	}
	parser, g, err := s.parser(jobs)
	if err != nil {
		return nil, s.job.unfit(err)
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return nil, s.usage(err)
	}
	s.configFile, s.json = g.Config, g.JSON
	node := parsed.Selected()
	if s.job != nil {
		if given := node.Target; given.Type() == s.job.target().Type() {
			s.job.target().Set(given)
		} else {
			s.job.target().Set(given.Field(0))
		}
		node = node.Parent
	}
	if node.Target.Type() == reflect.TypeFor[actionCommand]() {
		node.Target.Addr().Interface().(*actionCommand).action = node.Name
	}
	return node.Target.Addr().Interface().(command), nil
}

// jobNames returns the definitions by name. A name that follows "submit" and that the program lacks has a nil one.
func (s *session) jobNames(args []string) (map[string]ramjet.Definition, error) {
	jobs := map[string]ramjet.Definition{}
	for _, def := range s.Config.Jobs {
		if def == nil || jobs[def.Name()] != nil {
			return nil, errors.New("the program has a nil job definition, or two with one name")
		}
		jobs[def.Name()] = def
	}
	if next := slices.Index(args, "submit") + 1; next > 0 && next < len(args) && jobs[args[next]] == nil && !strings.HasPrefix(args[next], "-") {
		jobs[args[next]] = nil
	}
	return jobs, nil
}

func (s *session) choose(selected *kong.Node, jobs map[string]ramjet.Definition) {
	if selected == nil || !selected.Tag.Has("job") {
		return
	}
	s.job = &chosenJob{name: selected.Name}
	if def := jobs[selected.Name]; def != nil {
		s.job.Invocation = def.Invoke()
	}
}

func (j *chosenJob) unfit(err error) error {
	if strings.Contains(err.Error(), "duplicate") { // kong has no type for it, and only the advice depends on this
		return misuse("an argument of job %q has the name of another flag (%v); rename the field, or tag it `name:\"other\"`", j.name, err)
	}
	return misuse("the arguments of job %q cannot be flags (%v); tag a nested struct `embed:\"\"`, or a field to leave out `kong:\"-\"`", j.name, err)
}

func (s *session) parser(jobs map[string]ramjet.Definition) (*kong.Kong, *grammar, error) {
	g := new(grammar)
	for _, def := range s.Config.Jobs {
		g.Run.Plugins = append(g.Run.Plugins, s.jobCommand(def.Name(), def.Summary()))
		g.Explain.Plugins = append(g.Explain.Plugins, s.jobCommand(def.Name(), def.Summary()))
		g.Submit.Plugins = append(g.Submit.Plugins, s.jobCommand(def.Name(), def.Summary()))
	}
	for name, def := range jobs {
		if def == nil {
			g.Submit.Plugins = append(g.Submit.Plugins, s.jobCommand(name, "A job that the cluster defines."))
		}
	}
	options := []kong.Option{
		kong.Name(s.program), kong.Description(literal(s.Description)), kong.Bind(s), kong.Vars{"console": defaultConsole},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Groups{"here": "In this process:", "remote": "On a running cluster:", "job": "How the job runs:", "member": "The member:", "client": "Reaching the cluster:"},
	}
	if s.Demo != nil {
		options = append(options, kong.DynamicCommand("demo", literal(s.Demo.Summary()), "here", new(demoCommand)))
	}
	parser, err := kong.New(g, options...)
	return parser, g, err
}

// jobCommand returns a struct that has a subcommand for a job. Arguments that are no struct are one positional argument.
func (s *session) jobCommand(name, help string) any {
	args := reflect.TypeFor[struct{}]()
	if s.job != nil && s.job.name == name {
		args = s.job.target().Type()
	}
	if args.Kind() != reflect.Struct {
		args = reflect.StructOf([]reflect.StructField{{Name: "Argument", Type: args, Tag: `arg:""`}})
	}
	tag := fmt.Sprintf(`cmd:"" job:"" name:%q help:%q`, name, literal(help))
	return reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Job", Type: args, Tag: reflect.StructTag(tag)}})).Interface()
}

// literal keeps kong from looking for variables in a text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// usage adds where to find help.
func (s *session) usage(err error) error {
	path := s.program
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok && mistake.Context != nil && mistake.Context.Selected() != nil {
		path += " " + mistake.Context.Selected().Path()
	}
	return misuse("%v\nSee %q.", err, path+" --help")
}

var errNoJobs = misuse("the program defines no job")

type versionFlag bool

// BeforeReset comes before the rest of the command line is checked.
func (versionFlag) BeforeReset(s *session, parser *kong.Kong) error {
	v := struct {
		Program string `json:"program"`
		Version string `json:"version"`
		Go      string `json:"go"`
	}{s.program, "(devel)", runtime.Version()}
	if build, ok := debug.ReadBuildInfo(); ok {
		v.Version = cmp.Or(build.Main.Version, v.Version)
	}
	parser.Exit(s.report(s.print(v, fmt.Sprintln(v.Program, v.Version, v.Go))))
	return nil
}
