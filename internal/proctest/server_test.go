package proctest

import "testing"

func TestAnotherProcessDoesNotGetAnIdlePort(t *testing.T) {
	tried := portsTried.Load()
	first := FreeAddr(t)
	portsTried.Store(tried) // as in a process that drew the same offset
	if second := FreeAddr(t); second == first {
		t.Errorf("%s was handed out twice", first)
	}
}
