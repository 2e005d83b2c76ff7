// Package core is the Core API, to which every pipeline compiles.
//
// A [DAG] is made of vertices and edges. Each vertex runs as one or more
// processors, made by its [Supplier]. A [Processor] receives batches on typed
// inputs and emits them on typed outputs; a [SourceProcessor] only emits. An
// [Edge] says which processors of the next vertex get an item.
//
// A processor is never called by two goroutines at once, and may block: that
// delays only the vertices that are fused with it. An error or a panic fails
// the job with a [StageError].
//
// Event times and watermarks in batches are Unix milliseconds.
//
// To run a DAG, include it in a pipeline:
//
//	err := ramjet.NewPipeline().Include(dag).Run(ctx)
package core
