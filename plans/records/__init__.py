"""Reading the record for an audit: exports, their verification, searches and the ledger."""
