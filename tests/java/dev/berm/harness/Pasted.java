package dev.berm.harness;

import static org.assertj.core.api.Assertions.assertThat;

/** The command that Berm offers after a failure. */
public final class Pasted {
  private static final String OFFER = "berm: to allow that and try again: ";

  private Pasted() {}

  /** Asserts that the command failed, and that the offer is the last line. */
  public static String offeredBy(CommandResult failed) {
    String last = failed.failsWith(OFFER).err().lines().toList().getLast();
    assertThat(last).startsWith(OFFER);
    return last.substring(OFFER.length());
  }
}
