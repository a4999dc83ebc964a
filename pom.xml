<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.berm</groupId>
  <artifactId>berm-parent</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <name>Berm</name>
  <description>A sandbox for AI coding agents</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
    </license>
  </licenses>

  <modules>
    <module>core</module>
    <module>library</module>
    <module>server</module>
    <module>cli</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>25</maven.compiler.release>
    <jackson.version>2.23.0</jackson.version>
    <tomlj.version>2.2.0</tomlj.version>
    <netty.version>4.2.21.Final</netty.version>
    <tcnative.version>2.0.85.Final</tcnative.version>
    <!-- A switch on types is linked at run time, which the start-up cache cannot do ahead. -->
    <errorprone>-Xplugin:ErrorProne -Xep:IfChainToSwitch:OFF</errorprone>
    <!-- scripts/test sets it, to run only the end-to-end tests. -->
    <skipUnitTests>false</skipUnitTests>
    <maven.test.skip>${skipUnitTests}</maven.test.skip>
    <test.jvm>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED</test.jvm>
  </properties>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <compilerArgs>
              <!-- By default, a "+" on strings takes 4 ms or more to link, unless the AOT training ran it. -->
              <arg>-XDstringConcat=inline</arg>
            </compilerArgs>
          </configuration>
          <executions>
            <execution>
              <id>default-testCompile</id>
              <configuration>
                <useModulePath>false</useModulePath>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <argLine>${test.jvm}</argLine>
            <forkCount>2</forkCount>
            <useModulePath>false</useModulePath>
            <workingDirectory>${project.basedir}/..</workingDirectory>
            <trimStackTrace>true</trimStackTrace>
            <environmentVariables>
              <!-- NativeFiles unpacks libberm.so there. -->
              <XDG_CACHE_HOME>${project.build.directory}/cache</XDG_CACHE_HOME>
            </environmentVariables>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <!-- A profile, so that a user's build, with -Dmaven.test.skip, downloads no test library. -->
    <profile>
      <id>test-libraries</id>
      <activation>
        <property>
          <name>!maven.test.skip</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.junit.jupiter</groupId>
          <artifactId>junit-jupiter</artifactId>
          <version>6.1.3</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.assertj</groupId>
          <artifactId>assertj-core</artifactId>
          <version>3.27.7</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
    <!-- For scripts/test, which prepares what these tests need. -->
    <profile>
      <id>end-to-end</id>
      <modules>
        <module>tests</module>
      </modules>
    </profile>
    <!-- The linters, for scripts/lint. -->
    <profile>
      <id>check</id>
      <modules>
        <module>tests</module>
      </modules>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs>
                <arg>-XDstringConcat=inline</arg>
                <arg>-Werror</arg>
                <arg>-Xlint:all,-processing,-serial,-try,-requires-automatic</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.53.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.14.4</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.berm,example -XepOpt:NullAway:JSpecifyMode=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} -Xep:NullAway:OFF</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <version>3.11.0</version>
            <configuration>
              <java>
                <includes>
                  <include>src/*/java/**/*.java</include>
                  <include>java/**/*.java</include>
                  <include>bench/*/src/**/*.java</include>
                  <include>examples/src/**/*.java</include>
                </includes>
                <googleJavaFormat>
                </googleJavaFormat>
                <removeUnusedImports/>
              </java>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
