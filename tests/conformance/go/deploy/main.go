// The twin of ../../rust/deploy.
package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"plan"
	"plan/facts"
	"plan/files"
	"plan/host"
	"plan/project"
	"plan/server"
)

func main() {
	if mistake := host.Data[*string]("mistake"); mistake != nil {
		commit(*mistake)
		return
	}
	inventory()
	readFacts()
	arguments()
	conditions()
	scopes()
	secrets()
	runtime()
}

func commit(mistake string) {
	switch mistake {
	case "fail":
		plan.Failf("no such luck") // mistake: fail
	case "crash":
		panic("no such luck") // mistake: crash
	case "data":
		host.Data[string]("absent") // mistake: data
	case "secret":
		fmt.Println(host.Secret("token")) // mistake: secret
	case "typed":
		files.Directory("d").Mode("rwx").Emit() // mistake: typed
	default:
		plan.Operation("files.directory").Arg("onwer", "x").Emit() // mistake: untyped
	}
}

func say(format string, args ...any) {
	server.Shell("true").Name(fmt.Sprintf(format, args...)).Emit()
}

func commas(words []string) string { return strings.Join(words, ",") }

func inventory() {
	plan.Section("Inventory")
	say("host %s in %s", host.Name(), commas(host.Groups()))
	say("web %t db %t", host.InGroup("web"), host.InGroup("db"))
	data := plan.As[struct {
		Title        string
		Port, Offset int
		Ratio        float64
		Verbose      bool `plan:"debug"`
	}](host.AllData())
	say("data %s %d %v %t", data.Title, data.Port+data.Offset, data.Ratio, data.Verbose)
	say("tags %s hard %d", commas(host.Data[[]string]("tags")), host.Data[map[string]int]("limits")["hard"])
	say("absent %d", host.DataOr("absent", 7))
	say("all data %d", host.AllData().Get("port"))
	say("hosts %d unknown %d", len(host.All()), len(host.Group("unknown")))
	for _, other := range host.Group("db") {
		say("other %s in %s on %d", other, commas(other.Groups()), host.DataOf[uint16](other, "port"))
	}
	say("named %d", host.DataOf[int]("db-2", "port"))
	say("jitter %d", host.Jitter()%1000)
}

func readFacts() {
	plan.Section("Facts")
	say("os %s", facts.ServerOS().Get())
	seed, _ := facts.FilesStat("seed/link").Follow(true).Get()
	say("stat %s %s %d", seed.Kind, seed.Mode, seed.Size)
	link, _ := facts.FilesStat("seed/link").Get()
	say("link %s", *link.Target)
	_, exists := facts.FilesStat("missing").Get()
	say("missing %t", !exists)
	entries, _ := facts.FilesEntries("seed").Get()
	say("entries %s", commas(entries))
	contents, _ := facts.FilesContents("seed/bytes").Get()
	files.Put("copy").Content(contents).Emit()
	output := facts.ServerCommand("echo $KEY=42; exit 3").Env(map[string]string{"KEY": "answer"}).Get()
	key, value, _ := strings.Cut(strings.TrimSpace(output.Stdout), "=")
	say("command %s is %s, status %d", key, value, output.Status)
	say("untyped %s", plan.Fact[string]("files.sha256").Arg("path", "seed/bytes").Get())
}

func arguments() {
	plan.Section("Arguments")
	files.Directory("app").Mode("750").Emit()
	files.Directory("app/same").Present(true).Recursive(false).Emit()
	files.File("app/gone").Present(false).Emit()
	files.Put("app/motd").Src("files/motd").Mode("0640").Emit()
	files.Put("app/empty").Content("").Emit()
	files.Put("app/caf\xe9").Content("\x00\xff\n").Name("Bytes").Emit()
	files.Link("app/current").Target("motd").Emit()
	files.Line("app/lines").Line("a = 1").Pattern("^a =").Emit()
	files.Block("app/lines").Content("b = 2\n").Marker("; {mark}").Emit()
	files.Replace("app/lines", "").Find(" = 2").Emit()
	files.Sync("files/tree", "app/tree").Exclude("*.tmp", "*.bak").Delete(true).Emit()
	files.Template("files/app.conf.j2", "app/app.conf").Vars(map[string]any{
		"title":   "naïve ☃",
		"port":    80,
		"ratio":   1.5,
		"debug":   false,
		"nothing": nil,
		"tags":    []string{"x", "y"},
		"nested":  struct{ Depth int }{2},
		"limits":  host.Data[plan.Map]("limits"),
	}).Emit()
	server.Shell("cat > input", "exit 3").
		Chdir("app").
		Stdin("fed\n").
		SuccessExitCodes(0, 3).
		Timeout(90500 * time.Millisecond).
		Retries(2).
		RetryDelay(0).
		Sudo(false).
		Emit()
	plan.Operation("files.directory").
		Arg("path", "app/untyped").
		Arg("mode", "700").
		Option("retries", 1).
		Name("Untyped").
		Emit()
}

func conditions() {
	plan.Section("Conditions")
	made := files.File("made").Emit()
	kept := files.Directory("seed").Emit()
	broken := server.Shell("false").IgnoreErrors(true).Emit()
	say("will change %t %t", made.WillChange(), kept.WillChange())
	when := func(name string, condition plan.Condition) {
		server.Shell("true").Name(name).When(condition).Emit()
	}
	when("changed", made.Changed())
	when("unchanged", kept.Changed())
	when("succeeded", kept.Succeeded())
	when("failed", broken.Failed())
	when("not", plan.Not(broken.Failed()))
	when("any", plan.Any(kept.Changed(), made.Changed()))
	when("all", plan.All(kept.Changed(), made.Changed()))
	plan.Scope().When(kept.Changed()).Run(func() {
		when("outer fails", made.Changed())
		say("scoped os %s", facts.ServerOS().Get())
	})
	plan.Scope().When(made.Changed()).Run(func() {
		when("inner fails", kept.Changed())
		when("both hold", broken.Failed())
	})
}

func scopes() {
	type env = map[string]string
	plan.Section("Scopes")
	plan.Scope().Env(env{"A": "outer", "B": "outer"}).Retries(1).IgnoreErrors(true).Run(func() {
		plan.Scope().Env(env{"B": "inner", "C": "inner"}).Timeout(time.Minute).Run(func() {
			server.Shell("echo $A $B $C > scoped").Env(env{"C": "own"}).Emit()
			server.Shell("true").Name("own options win").Retries(0).IgnoreErrors(false).Emit()
			say("scoped fact %s", facts.ServerCommand("printf $A-$B").Get().Stdout)
		})
		say("outer scope")
	})
	say("no scope")
}

func secrets() {
	token := host.Secret("token")
	files.Put("secret-put").ContentSecret(plan.Compose("url=", token.Encoded(plan.URL), "\n")).Emit()
	files.Template("files/secret.j2", "secret-template").Vars(map[string]any{"token": token}).Emit()
	command := "{ printf '%s, ' \"$TOKEN\"; cat; } > secret-shell"
	server.Shell(command).EnvSecret(map[string]plan.Secret{"TOKEN": token}).StdinSecret(token).Emit()
}

func runtime() {
	plan.Section("Runtime")
	say("now %d", plan.Now().Unix())
	motd, _ := project.Read("files/motd")
	say("read %s", strings.TrimSpace(string(motd)))
	if direct, err := os.ReadFile("files/motd"); string(direct) != string(motd) {
		plan.Failf("package os reads %q: %v", direct, err)
	}
	names, _ := project.Entries("files")
	say("listed %s", commas(names))
	_, err := project.Read("files/missing")
	say("unreadable %t", err != nil)
	plan.Debugf("a debug line")
	plan.Infof("an info line")
	plan.Warnf("a warning") // the warning
}
