package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.Test;

/** A project's private home and trust belong to its repository, and not to its path. */
@OneUser
class FormerProjectsTest extends KernelFixture {
  private void cloneInPlace(String source) throws Exception {
    folder = home;
    unconfined("rm -rf project && git clone -q " + source + " project").ok();
    folder = project;
  }

  @Test
  void anotherRepositoryAtThePathGetsItsOwnAndTheFirstGetsItsBack() throws Exception {
    write("berm.toml", "version = 1\n[env]\nset = { A = \"b\" }\n");
    commitAll();
    unconfined("git clone -q . ~/first && git clone -q . ~/fork && git remote add origin ~/first")
        .ok();
    berm("trust").ok();
    confined("echo first >~/note").ok();
    unconfined("rm ~/.local/state/berm/projects/v1/*/identity.v1").ok(); // as 0.1.0 left it
    assertThat(confined("cat ~/note").ok()).isEqualTo("first");

    cloneInPlace("fork");
    confined("true").isRefused("not trusted");
    berm("trust").ok();
    confined("test ! -e ~/note").ok();

    cloneInPlace("first");
    assertThat(confined("cat ~/note").exits(0).out()).isEqualTo("first\n");
  }

  @Test
  void gitInitAndAnUndoOfTheGitFolderKeepTheHome() throws Exception {
    confined("echo kept >~/note").ok();
    commitAll();
    assertThat(confined("cat ~/note && rm -rf .git").ok()).isEqualTo("kept");
    berm("undo").exits(0);
    assertThat(confined("cat ~/note && git log --format=%s").ok()).isEqualTo("kept\nfirst");
  }
}
