<?xml version="1.0" encoding="UTF-8"?>
<!-- Tests the `qsg` binary that QSG_BIN names with IBM's own Java client: QSG_BIN=... mvn test [-Dmq.version=10.0.1.0] [-Pjakarta] -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>openqsg</groupId>
  <artifactId>interop</artifactId>
  <version>0</version>

  <properties>
    <mq.client>com.ibm.mq.allclient</mq.client>
    <mq.version>9.4.5.0</mq.version>
    <spring.version>5.3.39</spring.version>
    <test.sources>src/test/java</test.sources>
    <test.output>target</test.output>
    <test.timeout>120s</test.timeout>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>com.ibm.mq</groupId>
      <artifactId>${mq.client}</artifactId>
      <version>${mq.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.13.4</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-context</artifactId>
      <version>${spring.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-jms</artifactId>
      <version>${spring.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.jboss.narayana.jta</groupId>
      <artifactId>narayana-jta</artifactId>
      <version>7.2.2.Final</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>jakarta.transaction</groupId>
      <artifactId>jakarta.transaction-api</artifactId>
      <version>2.0.1</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.jboss.logging</groupId>
      <artifactId>jboss-logging</artifactId>
      <version>3.6.1.Final</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${test.output}</directory>
    <testSourceDirectory>${test.sources}</testSourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.0</version>
        <configuration>
          <compilerArgs>
            <!-- The manifest of IBM's jar names others that are not published beside it. -->
            <arg>-Xlint:all,-path,-classfile</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.3</version>
        <configuration>
          <!-- Room for several copies of a 100 MB message. -->
          <argLine>-Xmx1500m -XX:TieredStopAtLevel=1</argLine>
          <!-- Applications don't enable them, and older clients fail their own. -->
          <enableAssertions>false</enableAssertions>
          <systemPropertyVariables>
            <mq.version>${mq.version}</mq.version>
            <!-- Older clients otherwise expect the names that IBM's own JVM gives cipher suites. -->
            <com.ibm.mq.cfg.useIBMCipherMappings>false</com.ibm.mq.cfg.useIBMCipherMappings>
          </systemPropertyVariables>
          <!-- IBM's client leaves its logs where it runs. -->
          <workingDirectory>${project.build.directory}</workingDirectory>
          <properties>
            <configurationParameters>
              junit.jupiter.execution.timeout.default = ${test.timeout}
              junit.jupiter.execution.timeout.thread.mode.default = SEPARATE_THREAD
            </configurationParameters>
          </properties>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- The same tests, with their packages renamed for the client of Jakarta Messaging. -->
    <profile>
      <id>jakarta</id>
      <properties>
        <mq.client>com.ibm.mq.jakarta.client</mq.client>
        <mq.version>10.0.1.0</mq.version>
        <spring.version>6.2.11</spring.version>
        <test.output>target/jakarta</test.output>
        <test.sources>target/jakarta/sources</test.sources>
      </properties>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-antrun-plugin</artifactId>
            <version>3.1.0</version>
            <executions>
              <execution>
                <phase>generate-test-sources</phase>
                <goals>
                  <goal>run</goal>
                </goals>
                <configuration>
                  <target>
                    <delete dir="${test.sources}"/>
                    <copy todir="${test.sources}" encoding="UTF-8">
                      <fileset dir="src/test/java"/>
                      <filterchain>
                        <replacestring from="javax.jms" to="jakarta.jms"/>
                        <replacestring from="com.ibm.mq.jms" to="com.ibm.mq.jakarta.jms"/>
                        <replacestring from="com.ibm.msg.client." to="com.ibm.msg.client.jakarta."/>
                      </filterchain>
                    </copy>
                  </target>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
