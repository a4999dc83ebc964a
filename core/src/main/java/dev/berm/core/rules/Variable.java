package dev.berm.core.rules;

/** The value of an environment variable in the sandbox, and the rule that let it in. */
public record Variable(String value, RuleSource rule) {
  /** These describe the user's own tools, and would mislead those of an image. */
  public static final RuleSource FOR_TOOLS = RuleSource.builtIn("your tools' variables are passed");
}
