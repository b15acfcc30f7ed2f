//go:build !servers

package e2e_test

import "testing"

// eachServer has nothing to play on without the build tag.
func eachServer(*testing.T, database, func(*scene)) {}
