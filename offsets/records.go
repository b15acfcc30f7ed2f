// Package offsets defines the checkpoint: its meaning, its versioned encoding,
// and the file that holds it for sinks with no storage of their own.
package offsets

// Record names one part of a pipeline's stored state.
type Record string

// Records is a pipeline's stored state, or the part of it that a batch replaces.
// Each value is a JSON document, which sinks store without reading it.
type Records map[Record][]byte
