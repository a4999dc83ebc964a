package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What Berm 0.1.0 stored still works. The scripts write it, since it names inodes and times. */
@OneUser
class FirstFormatTest extends ReviewFixture {
  private static final String NAMES =
      """
      set -e; state=$(echo ~/.local/state/berm/projects/v1/*); run=20260105-091500-1234567
      held=$state/held/$run; upper=$held/layers/0/upper; pending=$state/pending
      full() { stat -c '%i %s %.9Z' $1 | tr -d .; }
      content() { stat -c '%i %s %.9Y 420' $1 | tr -d .; }
      put() { tr "'" '"' > $1; }
      """;
  private static final String HELD =
      """
      mkdir -p $upper; printf new > $upper/edited; printf added > $upper/new; chmod 644 $upper/*
      chmod --reference=. $upper
      echo "{'version':1,'project':'$PWD','runs':['$run'],'review':true,'start':0,'layers':[['$PWD','$PWD',false]],
        'guards':[{'paths':['$PWD/.vscode'],'lifted':[],'git':[],'patterns':[['$PWD','**/.claude','.git']]}]}" | put $held/record.json
      echo "{'version':1,'stamps':['$PWD','folder $(stat -c %a .)','$PWD/edited','$(full edited)','$PWD/new','absent']}" | put $held/baseline.json
      """;
  private static final String HALF_APPLIED =
      """
      mkdir -p $pending/old $held/applied
      echo "{'version':1,'held':'$run','name':'1767604600000','undoes':'','steps':[
        ['$PWD/edited','FILE',420,'$(content edited)','$(full edited)','FILE',420,'$upper/edited','/',false],
        ['$PWD/new','UNKNOWN',0,'','absent','FILE',420,'$upper/new','/',false]]}" | put $pending/journal.json
      draft=.berm-1767604600000; cp -p $upper/edited $draft-0.new; cp -p $upper/new $draft-1.new
      echo "{'version':1,'stamps':['$(content $draft-0.new)','$(content $draft-1.new)']}" | put $pending/staged.json
      mv edited $pending/old/0; mv $draft-0.new edited
      """;
  private static final String APPLIED =
      """
      mv $draft-1.new new
      echo "{'version':1,'stamps':['$(full edited)','$(full new)']}" | put $pending/done.json
      """;
  private static final String FILED =
      """
      echo "{'version':1,'stamps':['$PWD','folder $(stat -c %a .)','$PWD/edited','closed','$PWD/new','closed']}" | put $held/baseline.json
      mv $pending $held/applied/1767604600000
      """;

  @BeforeEach
  void makeStateFolder() throws Exception {
    write("edited", "old");
    confined("true").ok();
  }

  private void assertApplied(boolean applied) throws Exception {
    assertThat(unconfined("ls -A; cat *").ok())
        .isEqualTo(applied ? "edited\nnew\nnewadded" : "edited\nold");
  }

  @Test
  void heldChangesApply() throws Exception {
    unconfined(NAMES + HELD).ok();
    berm("apply").ok();
    assertApplied(true);
  }

  @Test
  void anApplyIsUndoneAndAppliedAgain() throws Exception {
    unconfined(NAMES + HELD + HALF_APPLIED + APPLIED + FILED).ok();
    berm("undo").ok();
    assertApplied(false);
    berm("apply").ok();
    assertApplied(true);
  }

  @Test
  void halfAnApplyIsTakenBack() throws Exception {
    unconfined(NAMES + HELD + HALF_APPLIED).ok();
    assertThat(berm("runs").exits(0).err()).contains("taken back");
    assertApplied(false);
    berm("apply").ok();
    assertApplied(true);
  }

  @Test
  void anApplyThatWasKilledAtItsEndIsFinished() throws Exception {
    unconfined(NAMES + HELD + HALF_APPLIED + APPLIED).ok();
    assertThat(berm("runs").exits(0).err()).contains("finished");
    assertApplied(true);
    berm("undo").ok();
    assertApplied(false);
  }
}
