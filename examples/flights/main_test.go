package main

import (
	"context"
	"log"
)

func Example() {
	if err := run(context.Background(), "", "testdata/flights.csv.gz", "N725MQ"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Last departures from LGA:
	//   2013-11-01 14h MQ3281 to CMH
	//   2013-10-31 21h MQ3713 to XNA
	//   2013-10-31 14h MQ3281 to CMH
	// N725MQ flew 575 times (6 pages) to [BNA CLE CLT CMH CRW DCA DTW RDU TVC XNA], most recently:
	//   2013-11-01 14h MQ3281 from LGA to CMH
	//   2013-10-31 21h MQ3713 from LGA to XNA
	//   2013-10-31 14h MQ3281 from LGA to CMH
	// Busiest destinations:
	//   RDU: 183 flights, 78815 miles
	//   CMH: 129 flights, 61775 miles
	//   DTW: 108 flights, 54209 miles
}
