// Command redotap follows Oracle's redo and keeps MySQL, Dameng or Kafka in step.
package main

import (
	"os"

	"redotap/internal/cli"
)

func main() { os.Exit(cli.Main()) }
