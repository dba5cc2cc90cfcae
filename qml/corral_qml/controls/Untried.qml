// Marks an adapter that has never met its live service.
Notice {
    symbol: "flask-conical"
}
