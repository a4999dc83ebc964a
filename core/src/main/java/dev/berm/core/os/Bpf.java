package dev.berm.core.os;

/** One classic BPF instruction. Jumps count the instructions to skip. */
public record Bpf(int code, int ifTrue, int ifFalse, int operand) {
  public static final int LOAD_WORD = 0x20;
  public static final int JUMP_IF_EQUAL = 0x15;
  public static final int JUMP_IF_AT_LEAST = 0x35;
  public static final int JUMP_IF_ANY_BIT = 0x45;
  public static final int RETURN = 0x06;

  public Bpf(int code, int operand) {
    this(code, 0, 0, operand);
  }

  /** The instruction as one number, in the order of its fields. */
  public long packed() {
    return (long) code << 48
        | (long) ifTrue << 40
        | (long) ifFalse << 32
        | Integer.toUnsignedLong(operand);
  }
}
