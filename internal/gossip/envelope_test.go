package gossip

import (
	"slices"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func TestEnvelopeIsBounded(t *testing.T) {
	hellos := slices.Repeat([]model.Hello{helloOf(1, 1)}, 70_000)
	opened, err := decode(encodeHellos(hellos, "10.0.0.1"))
	if err != nil || len(opened.hellos) < 30_000 || len(opened.hellos) == len(hellos) {
		t.Fatalf("%d hellos, %v", len(opened.hellos), err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encodeHellos([]model.Hello{helloOf(1, 1), helloOf(2, 2)}, "10.0.0.1"))
	f.Add(encodeFarewell(idOf(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		opened, err := decode(data)
		if err != nil && (opened.hellos != nil || opened.leaving != "") {
			t.Fatalf("%+v came with %v", opened, err)
		}
		for _, hello := range opened.hellos {
			if again, err := model.ParseHello(hello.String()); err != nil || again != hello {
				t.Fatalf("accepted %+v", hello)
			}
		}
	})
}
