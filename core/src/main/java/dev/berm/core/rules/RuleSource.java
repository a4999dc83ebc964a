package dev.berm.core.rules;

/**
 * A rule as the user would recognise it.
 *
 * @param source where it was written, such as "berm.toml:7"
 */
public record RuleSource(String text, SettingSource layer, String source) {
  public static RuleSource builtIn(String text) {
    return new RuleSource(text, SettingSource.BUILT_IN, "built in");
  }

  public static RuleSource mandatory(String text) {
    return new RuleSource(text, SettingSource.MANDATORY, "built in, always");
  }

  @Override
  public String toString() {
    return text + " (" + source + ")";
  }
}
