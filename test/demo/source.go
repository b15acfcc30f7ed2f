package main

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"

	goora "github.com/sijms/go-ora/v2"

	"redotap/internal/oraclesim"
)

const table = "PHOTOS"

var columns = []oraclesim.Column{{Name: "ID", Type: "NUMBER"}, {Name: "NAME", Type: "VARCHAR2"}, {Name: "IMG", Type: "BLOB", Binary: true}}

// source is the application's connection to Oracle. Each statement commits.
type source struct {
	*sql.DB
	noise *rand.ChaCha8
}

func openSource(address string) (*source, error) {
	s := &source{sql.OpenDB(goora.NewConnector("oracle://app:app@" + address + "/ORCL")), rand.NewChaCha8([32]byte{})}
	return s, s.exec("CREATE TABLE photos (id NUMBER(10) PRIMARY KEY, name VARCHAR2(100), img BLOB)")
}

func (s *source) exec(statement string, args ...any) error {
	if _, err := s.Exec(statement, args...); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}

// insert adds a small image for each id.
func (s *source) insert(first, last int) (err error) {
	for id := first; id <= last && err == nil; id++ {
		err = s.exec("INSERT INTO photos VALUES (:1, :2, :3)", id, fmt.Sprintf("photo-%d.png", id), s.image(20+2*id))
	}
	return err
}

// image returns a square PNG of noise, which takes about three bytes a pixel.
func (s *source) image(side int) goora.Blob {
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	_, _ = s.noise.Read(picture.Pix)
	for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
		picture.Pix[alpha] = 0xff
	}
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, picture) // a Buffer cannot fail
	return goora.Blob{Data: file.Bytes()}
}

func (s *source) rows() (all []oraclesim.Row, err error) {
	// The driver does not tell an empty BLOB from NULL; the length does.
	rows, err := s.Query("SELECT id, name, img, DBMS_LOB.GETLENGTH(img) FROM photos")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Err(), rows.Close()) }()
	for rows.Next() {
		var id, name string
		var img []byte
		var length sql.NullInt64
		if err := rows.Scan(&id, &name, &img, &length); err != nil {
			return nil, err
		}
		all = append(all, oraclesim.Row{"ID": {Text: id}, "NAME": {Text: name}, "IMG": {Text: string(img), Null: !length.Valid}})
	}
	return all, nil
}
