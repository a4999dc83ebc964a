package dev.berm;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses BERM =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("/bench/"))
          .importPackages("dev.berm");

  @Test
  void packagesDependOneWay() {
    slices().matching("dev.berm.(*)..").should().beFreeOfCycles().check(BERM);
  }

  @Test
  void thePolicyAndThePlanKnowNoBackend() {
    noClasses()
        .that()
        .resideInAnyPackage("..settings", "..policy", "..plan")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..backend", "..network", "..run", "..cli")
        .check(BERM);
  }

  @Test
  void nativeAccessStaysInOnePackage() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.berm.sys")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("java.lang.foreign")
        .check(BERM);
    methods()
        .that()
        .haveModifier(JavaModifier.NATIVE)
        .should()
        .beDeclaredIn("dev.berm.sys.Native")
        .check(BERM);
  }

  @Test
  void theFrontEndsReachSandboxesAndChangesThroughThePublicApi() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.berm.ui", "dev.berm.mcp")
        .or()
        .haveNameMatching(".*cli\\.(Run|Mcp|Ask|Change)Command")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.berm.run",
            "dev.berm.live",
            "dev.berm.tools",
            "dev.berm.backend",
            "dev.berm.changes",
            "dev.berm.control",
            "dev.berm.network")
        .check(BERM);
  }

  /** Its repositories and stores would run git, obey settings and follow links. */
  @Test
  void onlyJgitsAlgorithmsAreUsed() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "org\\.eclipse\\.jgit\\.(.*\\.file\\..*|(api|transport)\\..*|.*\\.(Repository|FS|SystemReader))")
        .check(BERM);
  }

  @Test
  void noStaticFieldChanges() {
    fields().that().areStatic().should().beFinal().check(BERM);
  }
}
