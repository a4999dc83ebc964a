package dev.berm.tools;

/** Why a tool did not do its work, in words for the model. */
final class ToolException extends Exception {
  final String text;

  /** Whether it is logged already, as a refusal or as a command's result. */
  final boolean isLogged;

  ToolException(String text) {
    this(text, false);
  }

  ToolException(String text, boolean isLogged) {
    super(text);
    this.text = text;
    this.isLogged = isLogged;
  }
}
