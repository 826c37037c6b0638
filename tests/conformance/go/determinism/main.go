// The twin of ../../rust/determinism.
package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"time"

	"plan/host"
	"plan/project"
	"plan/server"
)

func say(format string, args ...any) {
	server.Shell("true").Name(fmt.Sprintf(format, args...)).Emit()
}

func reached(reached bool) string {
	if reached {
		return "reached"
	}
	return "nothing"
}

func main() {
	say("time %d", time.Now().Unix())
	say("random %d", rand.Uint64())
	numbers := map[string]bool{}
	for number := range 20 {
		numbers[fmt.Sprint(number)] = true
	}
	say("order %v", slices.Collect(maps.Keys(numbers)))

	_, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: host.Data[int]("port")})
	say("network %s", reached(err == nil))
	_, isSet := os.LookupEnv("PLAN_CONFORMANCE")
	say("environment %s", reached(isSet))
	_, direct := os.ReadFile(host.Data[string]("outside"))
	_, asked := project.Read(host.Data[string]("outside"))
	say("outside %s", reached(direct == nil || asked == nil))
}
