package version

import "testing"

func TestAGateOnlyRises(t *testing.T) {
	var gate Gate
	if !gate.Allows(Oldest) || gate.Allows(V2) {
		t.Errorf("the zero gate is at %d", gate.Current())
	}
	gate.Raise(V2)
	gate.Raise(V1)
	if gate.Current() != V2 {
		t.Errorf("the gate fell to %d", gate.Current())
	}
	if outside := (*Gate)(nil); !outside.Allows(Newest) {
		t.Error("a nil gate holds back the newest version")
	}
}
