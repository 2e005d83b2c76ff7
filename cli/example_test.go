package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/cli"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func main() {
	type args struct {
		Words []string `required:"" help:"What to shout."`
	}
	cli.Main(ramjet.Define("shout", func(p *ramjet.Pipeline, a args) error {
		p.ReadFrom(source.Items(a.Words...)).Map(strings.ToUpper).WriteTo(sink.Writer[string](os.Stdout))
		return nil
	}).Help("Print words in capitals."))
}

// Main does not return, so the example runs the program in a process of its own.
func ExampleMain() {
	program := exec.Command(os.Args[0], "run", "shout", "--words", "hello,world")
	program.Env = []string{"CLI_EXAMPLE=1"}
	printed, err := program.Output()
	fmt.Print(string(printed), err)
	// Output:
	// HELLO
	// WORLD
	// <nil>
}

func init() {
	if os.Getenv("CLI_EXAMPLE") != "" {
		main()
	}
}
