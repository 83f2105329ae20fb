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

// NEXTWORD ends the loop of a filter. A word of the mask that is already empty goes to skip, past its 64 codes.
#define NEXTWORD \
next:                    \
	ADDQ $8, DI;         \
	DECQ CX;             \
	JNZ  loop;           \
	VZEROUPPER;          \
	RET;                 \
skip:                    \
	LEAQ (SI)(R8*8), SI; \
	JMP  next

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

// func fillAVX2(dst []int64, value int64)
//
// There are at least 16 integers. The last 16 are stored first, so the loop may stop short of the end.
TEXT ·fillAVX2(SB), NOSPLIT, $0-32
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	VPBROADCASTQ value+24(FP), Y0
	LEAQ         -128(DI)(CX*8), SI
	VMOVDQU      Y0, (SI)
	VMOVDQU      Y0, 32(SI)
	VMOVDQU      Y0, 64(SI)
	VMOVDQU      Y0, 96(SI)

loop:
	VMOVDQU Y0, (DI)
	VMOVDQU Y0, 32(DI)
	VMOVDQU Y0, 64(DI)
	VMOVDQU Y0, 96(DI)
	ADDQ    $128, DI
	CMPQ    DI, SI
	JCS     loop
	VZEROUPPER
	RET

// func keepRunsBMI2(mask []uint64, starts *uint64, before *uint16, choices *uint64)
TEXT ·keepRunsBMI2(SB), NOSPLIT, $0-48
	MOVQ mask_base+0(FP), DI
	MOVQ mask_len+8(FP), R12
	MOVQ starts+24(FP), SI
	MOVQ before+32(FP), R9
	MOVQ choices+40(FP), R10
	XORQ R8, R8

loop:
	MOVQ    (SI)(R8*8), R11
	MOVWQZX (R9)(R8*2), CX
	ADDQ    $63, CX                 // the bit of the run that reaches into this word
	MOVQ    CX, DX
	SHRQ    $6, DX
	SHRXQ   CX, (R10)(DX*8), AX
	MOVQ    8(R10)(DX*8), DX
	SHRXQ   CX, DX, BX
	ADDQ    DX, DX
	NOTQ    CX
	SHLXQ   CX, DX, DX
	ORQ     DX, AX                  // the 64 choices from that bit on
	MOVQ    AX, DX
	SHLQ    $63, BX
	SHRQ    $1, DX
	ORQ     DX, BX                  // and from the next
	PDEPQ   R11, AX, DX
	PDEPQ   R11, BX, BX
	ANDQ    $1, AX
	SUBQ    AX, DX
	SUBQ    BX, DX
	ANDQ    DX, (DI)(R8*8)
	INCQ    R8
	CMPQ    R8, R12
	JLT     loop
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
	NEXTWORD

// LONGSETUP is SETUP for longLanes: Y6 and Y7 shuffle, Y8 and Y9 shift, Y10 mask, R8 width, R9 to R11 the later loads.
#define LONGSETUP \
	MOVQ         out_base+0(FP), DI;           \
	MOVQ         out_len+8(FP), CX;            \
	MOVQ         codes_base+24(FP), SI;        \
	MOVQ         l+40(FP), AX;                 \
	VMOVDQU      longLanes_shuffle(AX), Y6;    \
	VMOVDQU      longLanes_shuffle+32(AX), Y7; \
	VMOVDQU      longLanes_shift(AX), Y8;      \
	VMOVDQU      longLanes_shift+32(AX), Y9;   \
	VPBROADCASTQ longLanes_mask(AX), Y10;      \
	MOVQ         longLanes_width(AX), R8;      \
	MOVQ         longLanes_loads+8(AX), R9;    \
	MOVQ         longLanes_loads+16(AX), R10;  \
	MOVQ         longLanes_loads+24(AX), R11

// LONGEIGHT puts the eight codes at SI in the lanes of Y0 and Y1, and moves SI past them.
#define LONGEIGHT \
	VMOVDQU     (SI), X0;                \
	VMOVDQU     (SI)(R10*1), X1;         \
	VINSERTI128 $1, (SI)(R9*1), Y0, Y0;  \
	VINSERTI128 $1, (SI)(R11*1), Y1, Y1; \
	VPSHUFB     Y6, Y0, Y0;              \
	VPSHUFB     Y7, Y1, Y1;              \
	VPSRLVQ     Y8, Y0, Y0;              \
	VPSRLVQ     Y9, Y1, Y1;              \
	VPAND       Y10, Y0, Y0;             \
	VPAND       Y10, Y1, Y1;             \
	ADDQ        R8, SI

// SCALE turns the codes in Y into base (Y11) + step (Y12) * code. AVX2 multiplies only 32 bits at a time.
#define SCALE(Y) \
	VPSRLQ   $32, Y, Y2;  \
	VPMULUDQ Y12, Y, Y;   \
	VPMULUDQ Y12, Y2, Y2; \
	VPSLLQ   $32, Y2, Y2; \
	VPADDQ   Y11, Y, Y;   \
	VPADDQ   Y2, Y, Y

// func unpackLongAVX2(out []int64, codes string, l *longLanes, base int64, step uint64)
TEXT ·unpackLongAVX2(SB), NOSPLIT, $0-64
	VPBROADCASTQ base+48(FP), Y11
	VPBROADCASTQ step+56(FP), Y12
	LONGSETUP

loop:
	LONGEIGHT
	SCALE(Y0)
	SCALE(Y1)
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, DI
	SUBQ    $8, CX
	JNZ     loop
	VZEROUPPER
	RET

// func keepLongAVX2(out []uint64, codes string, l *longLanes, first, last uint64)
//
// A code is outside if code-first > last-first, unsigned. AVX2 compares only with signs, so both sides have theirs flipped.
TEXT ·keepLongAVX2(SB), NOSPLIT, $0-64
	MOVQ         first+48(FP), BX
	MOVQ         last+56(FP), DX
	BTCQ         $63, BX
	SUBQ         BX, DX
	VMOVQ        BX, X11
	VPBROADCASTQ X11, Y11
	VMOVQ        DX, X12
	VPBROADCASTQ X12, Y12
	LONGSETUP

loop:
	CMPQ (DI), $0
	JEQ  skip
	XORQ BX, BX
	MOVQ $8, R12

eight:
	LONGEIGHT
	VPSUBQ    Y11, Y0, Y0
	VPSUBQ    Y11, Y1, Y1
	VPCMPGTQ  Y12, Y0, Y0
	VPCMPGTQ  Y12, Y1, Y1
	VMOVMSKPD Y0, AX
	VMOVMSKPD Y1, DX
	SHLQ      $4, DX
	ORQ       DX, AX
	ORQ       AX, BX
	RORQ      $8, BX
	DECQ      R12
	JNZ       eight
	NOTQ      BX
	ANDQ      BX, (DI)
	NEXTWORD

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

// MEMBERS shifts into the top of BX a bit for each of the next eight codes, from the set at R10. Y11 is what to add to a code to
// get its bit's number, Y12 is the last bit, which is zero, and Y13 is 31 in each lane.
#define MEMBERS \
	EIGHT(X0, Y0);                  \
	VPADDD     Y11, Y0, Y0;         \
	VPMINUD    Y12, Y0, Y0;         \
	VPSRLD     $5, Y0, Y1;          \
	VPANDN     Y13, Y0, Y0;         \
	VPCMPEQD   Y2, Y2, Y2;          \
	VPXOR      Y3, Y3, Y3;          \
	VPGATHERDD Y2, (R10)(Y1*4), Y3; \
	VPSLLVD    Y0, Y3, Y3;          \
	VMOVMSKPS  Y3, DX;              \
	ORQ        DX, BX;              \
	RORQ       $8, BX

// func keepMembersAVX2(out []uint64, codes string, l *lanes, offset, beyond uint64, set *uint64)
TEXT ·keepMembersAVX2(SB), NOSPLIT, $0-72
	MOVQ         offset+48(FP), BX
	VMOVD        BX, X11
	VPBROADCASTD X11, Y11
	MOVQ         beyond+56(FP), BX
	VMOVD        BX, X12
	VPBROADCASTD X12, Y12
	MOVQ         $31, BX
	VMOVD        BX, X13
	VPBROADCASTD X13, Y13
	MOVQ         set+64(FP), R10
	SETUP

loop:
	CMPQ (DI), $0
	JEQ  skip
	XORQ BX, BX
	MOVQ $4, R12

sixteen:
	MEMBERS
	MEMBERS
	DECQ R12
	JNZ  sixteen
	ANDQ BX, (DI)
	NEXTWORD

// func multiplyAddAVX2(dst []int64, x, y, z *int64, yStride, zStride int)
//
// A stride is 32, or 0 for a constant, of which there are four copies.
TEXT ·multiplyAddAVX2(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ x+24(FP), SI
	MOVQ y+32(FP), AX
	MOVQ z+40(FP), BX
	MOVQ yStride+48(FP), R8
	MOVQ zStride+56(FP), R9

loop:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VPMULDQ (AX), Y0, Y0
	VPMULDQ (AX)(R8*1), Y1, Y1
	VPADDQ  (BX), Y0, Y0
	VPADDQ  (BX)(R9*1), Y1, Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, SI
	ADDQ    $64, DI
	LEAQ    (AX)(R8*2), AX
	LEAQ    (BX)(R9*2), BX
	SUBQ    $8, CX
	JNZ     loop
	VZEROUPPER
	RET

// These turn the keys of floats in a register into floats, and back. They need zeros in Y15 and each lane's top bit in Y14, and
// use Y2.
#define TO_FLOATS(R) \
	VPCMPGTQ R, Y15, Y2 \
	VPXOR    Y2, R, R   \
	VPSUBQ   Y2, R, R   \
	VPAND    Y14, Y2, Y2 \
	VPOR     Y2, R, R

#define TO_KEYS(R) \
	VPCMPGTQ R, Y15, Y2 \
	VPANDN   R, Y14, R  \
	VPXOR    Y2, R, R   \
	VPSUBQ   Y2, R, R

#define FLOAT_CONSTANTS \
	VPXOR    Y15, Y15, Y15 \
	VPCMPEQQ Y14, Y14, Y14 \
	VPSLLQ   $63, Y14, Y14

// func combineFloatsAVX2(dst []int64, src *int64, op FloatOp, nan int64)
TEXT ·combineFloatsAVX2(SB), NOSPLIT, $0-48
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         src+24(FP), SI
	MOVQ         op+32(FP), AX
	VPBROADCASTQ nan+40(FP), Y13
	FLOAT_CONSTANTS

loop:
	VMOVDQU (DI), Y0
	VMOVDQU (SI), Y1
	TO_FLOATS(Y0)
	TO_FLOATS(Y1)
	CMPQ    AX, $2
	JGT     divide
	JEQ     multiply
	TESTQ   AX, AX
	JNZ     subtract
	VADDPD  Y1, Y0, Y0
	JMP     store

subtract:
	VSUBPD Y1, Y0, Y0
	JMP    store

divide:
	VDIVPD Y1, Y0, Y0
	JMP    store

multiply:
	VMULPD Y1, Y0, Y0

store:
	VCMPPD    $3, Y0, Y0, Y1 // the lanes that are NaN
	TO_KEYS(Y0)
	VBLENDVPD Y1, Y13, Y0, Y0
	VMOVDQU   Y0, (DI)
	ADDQ      $32, SI
	ADDQ      $32, DI
	SUBQ      $4, CX
	JNZ       loop
	VZEROUPPER
	RET

// func divideToFloatsAVX2(values []int64, unit, carrier float64)
//
// Adding a small integer to the bits of the carrier adds it to the carrier.
TEXT ·divideToFloatsAVX2(SB), NOSPLIT, $0-40
	MOVQ         values_base+0(FP), DI
	MOVQ         values_len+8(FP), CX
	VBROADCASTSD unit+24(FP), Y12
	VBROADCASTSD carrier+32(FP), Y13
	FLOAT_CONSTANTS

loop:
	VPADDQ  (DI), Y13, Y0
	VSUBPD  Y13, Y0, Y0
	VDIVPD  Y12, Y0, Y0
	TO_KEYS(Y0)
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	SUBQ    $4, CX
	JNZ     loop
	VZEROUPPER
	RET
