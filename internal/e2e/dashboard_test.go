package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

var screenshotFlag = flag.String("screenshots", "", "folder for pictures of the dashboard")

// markupName would make elements if the page took it for HTML, and holds what a URL must escape.
const markupName = "<img/src=x><u>&amp;%#+</u>"

// lookAt requires that the page fits a phone, and takes its pictures.
func lookAt(t testing.TB, b *testbed.Browser, name string) {
	t.Helper()
	for _, size := range [][2]int{{360, 1500}, {1440, 900}} {
		b.Resize(size[0], size[1], "light")
		wantEqual(t, fmt.Sprint("the overflow of ", name, " at ", size), b.Eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"), "0")
		for _, scheme := range []string{"dark", "light"} {
			if *screenshotFlag != "" {
				b.Resize(size[0], size[1], scheme)
				b.Screenshot(filepath.Join(*screenshotFlag, fmt.Sprintf("%s-%d-%s.png", name, size[0], scheme)))
			}
		}
	}
}

func TestTheDashboardFollowsAFailover(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	b := testbed.OpenBrowser(t)
	d := deployNodes(t, layout{configFor: withHTTP, supervisorConfig: []string{"user viewer on >secret +sentinel|picket-status +sentinel|picket-history +sentinel|picket-events &*"}})
	d.layout.priorities = []int{100}
	markup := d.addGroup(markupName)
	for range 3 {
		d.addSupervisor().start()
	}
	d.awaitHealthy()
	// The page is an onlooker's, so the reasons have to come from the leader.
	shown := d.supervisors[0]
	d.leaveElectionsTo(d.supervisors[1])
	shown.Do("SENTINEL", "SET", d.name, "quorum", 2, "down-after-milliseconds", 60000)
	shown.Do("ACL", "SETUSER", "default", ">other") // Open connections stay logged in.
	b.Resize(1440, 900, "light")
	b.Visit(strings.Replace(shown.url("/"), "//", "//viewer:secret@", 1))
	b.Await("#connection", "Live")
	shown.Do("ACL", "SETUSER", "default", "nopass")

	b.Await("nav li", markupName, d.name)
	b.Press("/", "i", "m", "g", "Enter")
	b.Await("h1", markupName)
	b.Await(".primary", markup.primary.publicAddr())
	b.Await(".events", markupName)
	wantEqual(t, "the count of groups found", b.Eval(`document.querySelectorAll("nav li").length`), "1")
	wantEqual(t, "the count of elements made of a name", b.Eval(`document.querySelectorAll("u, img[src=x]").length`), "0")

	b.Eval(`document.querySelector("#search").select(), document.execCommand("delete")`)
	b.Await("nav li", d.name)
	b.Eval(`window.row = document.querySelector("nav a[title=orders]"), row.focus()`)
	b.Press("Enter")
	b.Await(".primary", d.primary.publicAddr(), "Primary")
	b.Await(".replicas .linked", d.replicas[0].publicAddr(), d.replicas[1].publicAddr(), "lag 0 B")
	promoted := d.failOver()
	b.Await(".primary", promoted.publicAddr(), "Primary")
	b.Await(".replicas .linked", d.otherReplica(promoted).publicAddr())
	b.Await(".failover[open] summary", "Failed over", d.primary.publicAddr()+" → "+promoted.publicAddr())
	b.Await(".failover .steps", "+sdown", "+elected-leader", "+selected-slave", "+switch-master", "+failover-end")
	b.Await(".failover p", "priority 100", d.supervisors[1].publicAddr()+", which led it")
	b.Await(".replicas li:not(.linked)", d.primary.publicAddr(), "No answer")
	b.Await(".events", "+switch-master")
	b.Await("tbody tr:last-child", promoted.publicAddr(), d.primary.publicAddr())
	b.Await(".card:has(table) small", "3 of 3 up")
	b.Await("nav li:first-child", d.name, "1 replica out")
	wantEqual(t, "whether the row has kept its element and the focus", b.Eval("document.activeElement === row"), "true")
	lookAt(t, b, "failover")

	shown.Kill()
	b.Await("#lost", "Connection lost")
	lookAt(t, b, "lost")
	shown.start()
	b.Await("#connection", "Live")
	b.Await(".events", "gap")
	wantEqual(t, "the page's complaints", strings.Join(b.Complaints, "\n"), "")

	b.Eval(`document.body.setAttribute("style", "color: red")`)
	testbed.Eventually(t, "the policy to block an inline style", func() bool { return b.Eval("0") == "0" && len(b.Complaints) > 0 })
}

func TestTheDashboardOfAClusterAmongManyGroups(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	b := testbed.OpenBrowser(t)
	cluster := testbed.StartCluster(t, testbed.ClusterSpec{Primaries: 3, NodeTimeout: 2 * testbed.Patience})
	primary, port := testbed.New(t, testbed.Redis, testbed.Port(t)), testbed.Port(t)
	config := []string{fmt.Sprintf("sentinel monitor-cluster shop %s %d 1", testbed.Host, cluster.Nodes[0].Port), "sentinel crash-down-after-milliseconds shop 50"}
	for i := range 200 {
		config = append(config, fmt.Sprintf("sentinel monitor cache-%d %s %d 1", i, testbed.Host, primary.Port))
	}
	s := testbed.New(t, testbed.PicketSupervisor, port, slices.Concat(config, withHTTP(port))...)
	s.Start()
	// The groups share one node, where each would hear the hellos of all.
	s.Do("SENTINEL", "DEBUG", "publish-period", time.Hour.Milliseconds())
	primary.Start()

	b.Resize(1440, 900, "light")
	b.Visit(testbed.URL(port, "/"))
	b.Await(".tile:first-child", "203of 203")
	b.Await(".card:has(.slots)", "3 shards, every slot has an owner", "0-5460", cluster.Nodes[2].Addr())
	cluster.Nodes[1].Kill()
	b.Await("nav li:first-child", "shop-", "Primary down")
	b.Await(".shards li:has(.failed)", cluster.Nodes[1].Addr())
	lookAt(t, b, "many")

	b.Press("/", "e", "-", "1", "9", "ArrowDown", "ArrowDown", "Enter")
	b.Await(".overview", "11 of 203")
	b.Await("h1", "cache-190")
	wantEqual(t, "the page's complaints", strings.Join(b.Complaints, "\n"), "")
}
