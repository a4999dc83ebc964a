package dev.berm.settings;

/**
 * A rule as the user would recognise it.
 *
 * @param source where it was written, such as "berm.toml:7"
 */
public record Rule(String text, Layer layer, String source) {
  public static Rule builtIn(String text) {
    return new Rule(text, Layer.BUILT_IN, "built in");
  }

  public static Rule sealed(String text) {
    return new Rule(text, Layer.SEALED, "built in, always");
  }

  @Override
  public String toString() {
    return text + " (" + source + ")";
  }
}
