package main

import (
	"fmt"

	"plan"
	"plan/server"
)

func main() {
	var made plan.Called
	plan.Scope().Retries(2).Run(func() {
		steps := []any{map[string]string{"op": "files.directory", "path": "made"}}
		made = plan.CallModule("m.run").Arg("steps", steps).Name("Mine").Option("timeout", 9).Emit()
		plan.ModuleFact[any]("m.look").Arg("steps", []any{}).Get()
	})
	typed := plan.CallModule("m.typed").Arg("port", 80).When(made.Changed()).Emit()
	server.Shell(fmt.Sprint("echo ", plan.As[plan.Map](typed.Value).Get("port"))).When(made.Changed()).Emit()
}
