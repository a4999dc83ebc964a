package dev.berm.e2e;

import org.junit.jupiter.api.Test;

/** The clipboard of a real terminal, which is tmux's buffer. */
@OneUser
class ClipboardTest extends KernelTest {
  @Test
  void aCommandSetsAndReadsItOnlyWithTheGrant() throws Exception {
    write(
        "clip",
        """
        #!/bin/bash
        stty -echo
        printf '\\e]52;c;?\\a\\e[6n'
        IFS= read -rd R answer
        printf '\\e]5'; sleep 0.05; printf '2;c;%s\\a' "$(printf "$1" | base64)"
        stty echo
        echo "$1 read [$(grep -oP '52;c?;\\K[\\w=]+' <<<"$answer" | base64 -d)]"
        """);
    write("grant.toml", "terminal.clipboard = true\n");
    Window window = closing(new Window(this));
    window.enter("tmux set -s set-clipboard on; tmux set-buffer mine; ./clip outside");
    window.awaitLine("outside read \\[mine]");

    window.enter("berm run ./clip run").awaitLine("run read \\[]");
    window
        .awaitLine("berm: refused the use of your clipboard; allow it with --clipboard")
        .awaitPrompt();
    window.enter("berm up box; berm exec box ./clip exec; berm down box");
    window
        .awaitLine("exec read \\[]")
        .awaitLine(".*allow it with: berm up --clipboard")
        .awaitPrompt();

    window
        .enter("berm run --clipboard ./clip flag")
        .awaitLine("flag read \\[outside]")
        .awaitPrompt();
    window.enter(
        "berm up box --policy grant.toml; berm exec box ./clip key; berm down box; tmux show-buffer; echo .");
    window.awaitLine("key read \\[flag]").awaitLine("key\\.");
  }
}
