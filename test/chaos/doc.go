// Package chaos runs seeded random histories against a hostile simulator, crashes
// the pipeline as they go, and compares each sink with the simulator's own truth.
//
// REDOTAP_CHAOS_HISTORIES and REDOTAP_CHAOS_KILLS say how much to run, and
// REDOTAP_CHAOS_SEED where to begin. In-process histories run on a fake clock, so a
// failing seed replays exactly:
//
//	REDOTAP_CHAOS_SEED=4711 REDOTAP_CHAOS_HISTORIES=1 go test ./test/chaos
package chaos
