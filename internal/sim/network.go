package sim

import "time"

// weather is the rate of each kind of trouble that strikes at random.
type weather struct {
	latency                time.Duration
	lost, repeated, late   float64
	lateBy                 time.Duration
	saveTime               time.Duration
	failedSaves, slowSaves float64
	// ambush is the chance that a supervisor crashes just after it has voted, won or promoted.
	ambush float64

	// The rest is for majority durability. brokenLinks is per message, and nodeAmbush per answer to a fence.
	brokenLinks, failedRecords, nodeAmbush float64
	// churn is the chance that a primary is asked to drop a member, just when it has committed or been promoted.
	churn float64
	// rogues lets other leaders than the supervisors hold elections.
	rogues bool
}

func fairWeather() weather {
	return weather{latency: 200 * time.Microsecond, saveTime: 2 * time.Millisecond}
}

// route is one direction between two hosts.
type route struct{ from, to int }

func (w *World) open(from, to int) bool { return from == to || !w.blocked[route{from, to}] }

// send delivers a message once, twice or never. Each copy has its own delay, so messages overtake each other.
func (w *World) send(from, to int, deliver func()) {
	if !w.open(from, to) || w.chance(w.weather.lost) {
		return
	}
	for copies := 0; copies == 0 || copies == 1 && w.chance(w.weather.repeated); copies++ {
		w.after(w.delay(), deliver)
	}
}

func (w *World) delay() time.Duration {
	delay := w.weather.latency/2 + w.upTo(w.weather.latency)
	if w.chance(w.weather.late) {
		delay += w.upTo(w.weather.lateBy)
	}
	return delay
}

// Isolate cuts the given hosts off from all others, in both directions.
func (w *World) Isolate(hosts ...int) {
	inside := map[int]bool{}
	for _, host := range hosts {
		inside[host] = true
	}
	for a := range w.hosts() {
		for b := range w.hosts() {
			if inside[a] != inside[b] {
				w.Block(a, b)
			}
		}
	}
}

// Block drops everything that one host sends to another.
func (w *World) Block(from, to int) {
	w.log("block " + hostName(from) + " -> " + hostName(to))
	w.blocked[route{from, to}] = true
}

// Heal ends all partitions.
func (w *World) Heal() {
	w.log("heal")
	clear(w.blocked)
}

func (w *World) hosts() int { return max(len(w.supervisors), w.layout.Nodes) }

// process is something that can be stopped and continued. What arrives meanwhile waits.
type process struct {
	running bool
	// life changes at each start, so that work from before a crash can be told apart.
	life    int
	frozen  bool
	backlog []func()
}

func (p *process) take(work func()) {
	switch {
	case !p.running:
	case p.frozen:
		p.backlog = append(p.backlog, work)
	default:
		work()
	}
}

func (p *process) thaw() {
	backlog := p.backlog
	p.frozen, p.backlog = false, nil
	for _, work := range backlog {
		p.take(work)
	}
}

func (p *process) kill() {
	p.running, p.frozen, p.backlog = false, false, nil
	p.life++
}
