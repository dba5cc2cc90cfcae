import QtQuick

Area {
    inputMethodHints: Qt.ImhSensitiveData | Qt.ImhNoPredictiveText | Qt.ImhNoAutoUppercase
    placeholderText: "Your 24 words, in order"
    Accessible.name: "Recovery words"
}
