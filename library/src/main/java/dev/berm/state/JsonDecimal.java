package dev.berm.state;

import org.jspecify.annotations.Nullable;

/**
 * A number with a fraction or an exponent, kept as it is written. BigDecimal takes 11 ms to set up,
 * and every ~/.claude.json that has been used holds such a number.
 */
final class JsonDecimal extends Number {
  private final String text;

  JsonDecimal(String text) {
    this.text = text;
  }

  @Override
  public double doubleValue() {
    return Double.parseDouble(text);
  }

  @Override
  public float floatValue() {
    return (float) doubleValue();
  }

  @Override
  public long longValue() {
    return (long) doubleValue();
  }

  @Override
  public int intValue() {
    return (int) doubleValue();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof JsonDecimal decimal && text.equals(decimal.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return text;
  }
}
