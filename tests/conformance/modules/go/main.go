package main

import (
	"plan"
	"plan/facts"
	"plan/files"
)

func main() {
	plan.Serve(plan.Module{
		Name:    "greeter",
		Version: "1.0",
		Doc:     "Greets.",
		Needs:   map[string]any{"operations": "files.template", "facts": "server.os", "write": "/", "local": true},
		Operations: []plan.Function{{
			Name: "greet",
			Doc:  "Writes a greeting.",
			Args: []plan.Parameter{
				{Name: "path", Type: "path", Doc: "Where to."},
				{Name: "names", Type: "list of text"},
				{Name: "word", Type: "one of Hello, Bye", Default: "Hello"},
				{Name: "mode", Type: "mode", Optional: true},
			},
			Run: greet,
		}},
		Facts: []plan.Function{{Name: "system", Run: func(plan.Map) any { return facts.ServerOS().Get() }}},
	})
}

func greet(args plan.Map) any {
	names := plan.As[[]string](args.Get("names"))
	if len(names) == 0 {
		plan.Failf("nobody to greet")
	}
	files.Template("templates/greeting.j2", plan.As[string](args.Get("path"))).Vars(args).Arg("mode", args.Get("mode")).Emit()
	return len(names)
}
