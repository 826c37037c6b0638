// Each host loops over its own list of users.
package main

import (
	"plan/host"
	"plan/server"
)

func main() {
	for _, login := range host.Data[[]string]("users") {
		server.Shell("echo " + login).Name("Create " + login + " user on " + host.Name()).Emit()
	}
}
