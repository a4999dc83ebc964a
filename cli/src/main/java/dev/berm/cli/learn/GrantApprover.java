package dev.berm.cli.learn;

import java.util.function.Predicate;

/** Who says yes to a grant. */
public sealed interface GrantApprover {
  /** The user said so beforehand, to whatever is not risky. */
  record Given() implements GrantApprover {}

  /** The user answers each question. */
  record Asked(Predicate<String> confirm) implements GrantApprover {}

  /** Nobody is there to ask. */
  record Absent() implements GrantApprover {}
}
