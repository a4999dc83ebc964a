package dev.berm.os;

/**
 * Takes Berm's warnings and notices to the user, one line at a time and from any thread. A line may
 * quote a sandbox, so an implementation that prints must escape it.
 */
@FunctionalInterface
public interface Diagnostics {
  void report(String line);
}
