package dev.berm.learn;

import java.util.function.Predicate;

/** Who says yes to a grant. */
public sealed interface Consent {
  /** The user said so beforehand, to whatever is not risky. */
  record Given() implements Consent {}

  /** The user answers each question. */
  record Asked(Predicate<String> confirm) implements Consent {}

  /** Nobody is there to ask. */
  record Absent() implements Consent {}
}
