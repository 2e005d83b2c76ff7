// Package ramjet builds typed batch and stream pipelines and runs them.
//
// A [Pipeline] reads from sources, passes the items through stages, and writes them to sinks:
//
//	counts, err := ramjet.NewPipeline().
//		ReadFrom(source.Files("books")).
//		FlatMap(splitIntoWords).
//		GroupBy(strings.ToLower).
//		Aggregate(aggregate.Count[string]()).
//		Collect(ctx)
//
// These rules hold for every stage.
//
// Building never fails. All mistakes are reported together, before anything
// runs, each as a [core.StageError] with the file and line that added the stage.
// An error or a panic in a user's function fails the job in the same form.
//
// Stages run in parallel, so their functions must be safe for concurrent use.
// They may block. They must not change what an item points to, if the flow is forked.
//
// The order of each source partition holds through stateless stages, and per key after that.
//
// Input is bounded if all its sources are. Bounded input has no late items, and its windows close at its end.
package ramjet
