package dev.berm.config;

import dev.berm.BermException;
import java.util.Optional;

/** An option as one word of a command line: {@code --trace}, or {@code --memory=4G}. */
public record OptionWord(String flag, Optional<String> value) {
  public static OptionWord parse(String word) {
    int equals = word.indexOf('=');
    return equals < 0
        ? new OptionWord(word, Optional.empty())
        : new OptionWord(word.substring(0, equals), Optional.of(word.substring(equals + 1)));
  }

  /** For a switch. */
  public void requireNoValue() {
    if (value.isPresent()) {
      throw new BermException(flag + " takes no value; write it alone");
    }
  }

  @Override
  public String toString() {
    return value.isPresent() ? flag + "=" + value.get() : flag;
  }
}
