//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// SETUP loads the arguments that both kernels start with: DI and CX the slice, SI the codes, and of the lanes Y8 shuffle,
// Y9 shift, Y10 mask, R8 width, R9 half.
#define SETUP \
	MOVQ         out_base+0(FP), DI;    \
	MOVQ         out_len+8(FP), CX;     \
	MOVQ         codes_base+24(FP), SI; \
	MOVQ         l+40(FP), AX;          \
	VMOVDQU      lanes_shuffle(AX), Y8; \
	VMOVDQU      lanes_shift(AX), Y9;   \
	VPBROADCASTD lanes_mask(AX), Y10;   \
	MOVQ         lanes_width(AX), R8;   \
	MOVQ         lanes_half(AX), R9

// EIGHT puts the eight codes at SI in the lanes of Y, whose low half is X, and moves SI past them.
#define EIGHT(X, Y) \
	VMOVDQU     (SI), X;              \
	VINSERTI128 $1, (SI)(R9*1), Y, Y; \
	VPSHUFB     Y8, Y, Y;             \
	VPSRLVD     Y9, Y, Y;             \
	VPAND       Y10, Y, Y;            \
	ADDQ        R8, SI

// OUTSIDE sets the sign of each lane of Y whose code is below Y11 or above Y12.
#define OUTSIDE(X, Y) \
	EIGHT(X, Y);       \
	VPSUBD Y, Y12, Y4; \
	VPSUBD Y11, Y, Y;  \
	VPOR   Y4, Y, Y

// HALFWORD sets a bit of R for each of the next 32 codes that is outside. Packing interleaves them; Y13 undoes that.
#define HALFWORD(R) \
	OUTSIDE(X0, Y0);       \
	OUTSIDE(X1, Y1);       \
	OUTSIDE(X2, Y2);       \
	OUTSIDE(X3, Y3);       \
	VPACKSSDW Y1, Y0, Y0;  \
	VPACKSSDW Y3, Y2, Y2;  \
	VPACKSSWB Y2, Y0, Y0;  \
	VPERMD    Y0, Y13, Y0; \
	VPMOVMSKB Y0, R

// func unpackAVX2(out []int64, codes string, l *lanes, base int64, step uint64)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-64
	VPBROADCASTQ base+48(FP), Y11
	VPBROADCASTQ step+56(FP), Y12
	SETUP

loop:
	EIGHT(X0, Y0)
	VEXTRACTI128 $1, Y0, X1
	VPMOVZXDQ    X0, Y0
	VPMOVZXDQ    X1, Y1
	VPMULUDQ     Y12, Y0, Y0
	VPMULUDQ     Y12, Y1, Y1
	VPADDQ       Y11, Y0, Y0
	VPADDQ       Y11, Y1, Y1
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $64, DI
	SUBQ         $8, CX
	JNZ          loop
	VZEROUPPER
	RET

// func keepAVX2(out []uint64, codes string, l *lanes, first, last uint64)
TEXT ·keepAVX2(SB), NOSPLIT, $0-64
	MOVQ         first+48(FP), BX
	VMOVD        BX, X11
	VPBROADCASTD X11, Y11
	MOVQ         last+56(FP), BX
	VMOVD        BX, X12
	VPBROADCASTD X12, Y12
	MOVQ         $0x0703060205010400, BX
	VMOVQ        BX, X13
	VPMOVZXBD    X13, Y13
	SETUP

loop:
	CMPQ (DI), $0
	JEQ  skip
	HALFWORD(BX)
	HALFWORD(DX)
	SHLQ $32, DX
	ORQ  DX, BX
	NOTQ BX
	ANDQ BX, (DI)

next:
	ADDQ $8, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

skip:
	LEAQ (SI)(R8*8), SI
	JMP  next

// func probeAVX2(data, part string) int
TEXT ·probeAVX2(SB), NOSPLIT, $0-40
	MOVQ         data_base+0(FP), SI
	MOVQ         data_len+8(FP), CX
	MOVQ         part_base+16(FP), DI
	MOVQ         part_len+24(FP), R9
	DECQ         R9                   // the last byte of part
	MOVQ         R9, R8
	SHRQ         $1, R8               // the middle one
	VPBROADCASTB (DI), Y1
	VPBROADCASTB (DI)(R8*1), Y2
	VPBROADCASTB (DI)(R9*1), Y3
	SUBQ         R9, CX
	SUBQ         $32, CX              // the last offset at which all three loads stay within data
	ADDQ         SI, R8
	ADDQ         SI, R9
	XORQ         AX, AX

loop:
	CMPQ      AX, CX
	JGT       done
	VPCMPEQB  (SI)(AX*1), Y1, Y0
	VPCMPEQB  (R8)(AX*1), Y2, Y4
	VPCMPEQB  (R9)(AX*1), Y3, Y5
	VPAND     Y4, Y0, Y0
	VPAND     Y5, Y0, Y0
	VPMOVMSKB Y0, BX
	ADDQ      $32, AX
	TESTL     BX, BX
	JZ        loop
	BSFL      BX, BX
	LEAQ      -32(AX)(BX*1), AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET
