// Command redotap-dameng is redotap with Dameng's driver linked in. It is a module
// of its own, so that the main one does not depend on that driver.
package main

import (
	"os"

	_ "gitee.com/chunanyong/dm"

	"redotap/internal/cli"
)

func main() { os.Exit(cli.Main()) }
