c: deep
