//go:build !amd64 || purego

package column

func (p *packed) unpackWide([]int64, int) (done int) { return 0 }

func fillWide([]int64, int64) (done int) { return 0 }

func (x *runIndex) keepWide(Bitmap, []uint64) (done int) { return 0 }

func (p *packed) keepWide(Bitmap, uint64, uint64) (done int) { return 0 }

func keepBetweenWide(Bitmap, []int64, int64, int64) (done int) { return 0 }

func skipMismatches(_, _ string) int { return 0 }

func (p *packed) keepMembersWide(Bitmap, Members) (done int) { return 0 }

func multiplyAddWide(_, _, _, _ []int64) (done int) { return 0 }

func combineFloatsWide(FloatOp, []int64, []int64) (done int) { return 0 }

func divideToFloatsWide([]int64, float64, int64) (done int) { return 0 }
