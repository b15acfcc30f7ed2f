// Package interop tests the Kafka sink against Apache Kafka and against readers
// that other projects wrote. Its tests carry the build tag "servers".
package interop
